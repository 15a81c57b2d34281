"""The `adaboost` command."""

from __future__ import annotations

from typing import Any

from gpuboruta.cli.loading import load
from gpuboruta.errors import InputError
from gpuboruta.io.atomic import check_outputs, replacing
from gpuboruta.report.saving import inert
from gpuboruta.report.text import show_name
from gpuboruta.selectors.adaboost import adaboost_importance

_LISTED = 20


def run_adaboost(given: dict[str, Any]) -> None:
    file, out = given.pop("file"), given.pop("out", None)
    if out:
        check_outputs([out], [file])
        if out.suffix.lower() != ".csv":
            raise InputError(f"Cannot save importances as {str(out)!r}: end the name in .csv.")
    train, seed = load(file, given), given.pop("seed", None)
    importance = adaboost_importance(train.X, train.y, sample_weight=train.weights, random_state=seed, **given)
    importance = importance.sort_values(ascending=False, kind="stable")
    if out:
        with replacing(out) as temporary:
            importance.rename(index=inert).to_csv(temporary, lineterminator="\r\n")
    print(f"AdaBoost importance (best {min(_LISTED, len(importance))} of {len(importance):,} columns)")
    for name, value in importance.head(_LISTED).items():
        print(f"{value:8.3f}  {show_name(name, 60)}")
