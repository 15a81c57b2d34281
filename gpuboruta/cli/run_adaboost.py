"""The `adaboost` command."""

from __future__ import annotations

from pathlib import Path

from gpuboruta.cli.flags import AdaBoostFlags, ColumnFlags, typed_flags
from gpuboruta.cli.loading import load
from gpuboruta.errors import InputError
from gpuboruta.io.atomic import check_outputs, replacing
from gpuboruta.io.read_options import ReadOptions
from gpuboruta.report.saving import inert
from gpuboruta.report.text import show_name
from gpuboruta.selectors.adaboost import adaboost_importance

_LISTED = 20


def run_adaboost(
    file: Path, columns: ColumnFlags, boosting: AdaBoostFlags, reading: ReadOptions, out: Path | None, seed: int | None
) -> None:
    if columns.event:
        raise InputError("AdaBoost cannot take a survival target. Use `gpuboruta select`, which can.")
    if columns.group or columns.time or columns.adjust:
        raise InputError("AdaBoost importance takes no --group, --time or --adjust. Use `gpuboruta select`.")
    if out:
        check_outputs([out], list(filter(None, (file, columns.samples))))
        if out.suffix.lower() != ".csv":
            raise InputError(f"Cannot save importances as {str(out)!r}: end the name in .csv.")
    data = load(file, columns, reading)
    y, weights = data.y, data.role("weight")
    importance = adaboost_importance(data.X, y, sample_weight=weights, random_state=seed, **typed_flags(boosting))
    importance = importance.sort_values(ascending=False, kind="stable")
    if out:
        with replacing(out) as temporary:
            importance.rename(index=inert).to_csv(temporary, lineterminator="\r\n")
    print(f"AdaBoost importance (best {min(_LISTED, len(importance))} of {len(importance):,} columns)")
    for name, value in importance.head(_LISTED).items():
        print(f"{value:8.3f}  {show_name(name, 60)}")
