"""The command's options, in groups. A field is `Annotated[type, help]` or `Annotated[type, help, metavar]`.

None means that the option was not typed, and leaves it the default of the Python interface.
"""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, get_args

import typer

NO_TIME = "none"


@dataclass(frozen=True)
class ColumnFlags:
    """What the table's columns are for."""

    target: Annotated[list[str], "The column to explain. Repeatable.", "COLUMN"]
    event: Annotated[str | None, "For survival: 1 if the event was seen at the target's time, else 0.", "COLUMN"] = None
    ignore: Annotated[list[str] | None, "Leave this column out. Repeatable.", "COLUMN"] = None
    weight: Annotated[str | None, "The column of row weights.", "COLUMN"] = None
    group: Annotated[str | None, "The column of each row's subject, site or pair.", "COLUMN"] = None
    time: Annotated[str | None, "The column of each row's time, or none to ignore row order.", "COLUMN"] = None
    adjust: Annotated[list[str] | None, "Adjust for this column, such as age or batch. Repeatable.", "COLUMN"] = None
    samples: Annotated[Path | None, "A sample sheet that holds the target, joined by sample name.", "FILE"] = None

    def roles(self) -> dict[str, list[str]]:
        """The columns whose values the fit needs beside the table, under the option that names them."""
        return {
            "target": list(dict.fromkeys(self.target)),
            "event": [self.event] if self.event else [],
            "weight": [self.weight] if self.weight else [],
            "group": [self.group] if self.group else [],
            "time": [self.time] if self.time and self.time != NO_TIME else [],
            "adjust": list(dict.fromkeys(self.adjust or [])),
        }


@dataclass(frozen=True)
class ReportFlags:
    out: Annotated[list[Path] | None, "Save the report as .csv, .json or .html. Repeatable.", "FILE"] = None
    quiet: Annotated[bool, "Print no summary and no progress."] = False


@dataclass(frozen=True)
class ReduceFlags:
    reduced: Annotated[Path | None, "Write the confirmed columns and the target here.", "FILE"] = None
    keep: Annotated[list[str] | None, "Like --ignore, but copy it to the reduced tables.", "COLUMN"] = None
    test: Annotated[Path | None, "A second table to reduce to the same columns.", "FILE"] = None
    test_reduced: Annotated[Path | None, "Where to write the reduced --test table.", "FILE"] = None


@dataclass(frozen=True)
class RunFlags:
    method: Annotated[str, "boruta (default), minimal, vita, r2vim or permutation.", "NAME"] = "boruta"
    top: Annotated[int | None, "minimal: how many columns. By default, as many as help.", "N"] = None
    seed: Annotated[int | None, "Makes the run repeatable.", "N"] = None
    scheduler: Annotated[str | None, "Share the work on this Dask cluster.", "ADDRESS"] = None


@dataclass(frozen=True)
class MethodFlags:
    """Each is passed to the method as the option of the same name."""

    task: Annotated[str | None, "auto (default), classification, regression or survival.", "NAME"] = None
    class_weight: Annotated[str | None, "balanced.", "NAME"] = None
    forest: Annotated[str | None, "fast (default), random_forest, adaboost, xgboost, lightgbm, catboost.", "NAME"] = (
        None
    )
    importance: Annotated[str | None, "auto (default), evidence, gini, permutation, raw_permutation, shap.", "NAME"] = (
        None
    )
    n_estimators: Annotated[int | None, "Trees per forest.", "N"] = None
    max_depth: Annotated[int | None, "Depth of the trees.", "N"] = None
    max_features: Annotated[str | None, "Columns tried at a node: a count, a share, sqrt or log2.", "N"] = None
    alpha: Annotated[float | None, "Error rate: 0.05; for classic shadows, the test level 0.01.", "P"] = None
    shadows: Annotated[str | None, "boruta: champion (default) or classic.", "NAME"] = None
    all_pairs: Annotated[bool | None, "boruta: test all pairs of columns. By default, if that is cheap."] = None
    max_iter: Annotated[int | None, "boruta: most rounds (100).", "N"] = None
    rough_fix: Annotated[bool, "boruta: settle the tentative columns."] = False
    correction: Annotated[str | None, "bonferroni (boruta's default), fdr (the others') or none.", "NAME"] = None
    n_runs: Annotated[int | None, "r2vim: forests (10).", "N"] = None
    factor: Annotated[float | None, "r2vim: least relative importance (3).", "X"] = None
    n_permutations: Annotated[int | None, "permutation: shuffles (100).", "N"] = None
    null: Annotated[str | None, "permutation: max (default), count, normal, lognormal, gamma or auto.", "NAME"] = None
    device: Annotated[str | None, "auto (default), cpu, cuda or cuda:N.", "NAME"] = None
    n_jobs: Annotated[int | None, "Threads. By default, every core.", "N"] = None


@dataclass(frozen=True)
class AdaBoostFlags:
    """Each is passed to `adaboost_importance` as the option of the same name."""

    coeflearn: Annotated[str | None, "Breiman (default), Freund or Zhu.", "NAME"] = None
    boos: Annotated[bool | None, "Fit each tree to a bootstrap sample (default)."] = None
    mfinal: Annotated[int | None, "Trees (100).", "N"] = None
    maxdepth: Annotated[int | None, "Depth of the trees (30).", "N"] = None
    minsplit: Annotated[int | None, "Fewest rows in a node that is split (20).", "N"] = None
    minbucket: Annotated[int | None, "Fewest rows in a leaf (7).", "N"] = None
    cp: Annotated[float | None, "Pruning strength (0.01).", "X"] = None
    surrogates: Annotated[bool, "Credit surrogate splits, as caret can."] = False
    competes: Annotated[bool, "Credit runners-up, as caret does."] = False


def typed_flags(flags: MethodFlags | AdaBoostFlags) -> dict[str, object]:
    """The options that the user typed, as keyword arguments."""
    values = dataclasses.asdict(flags)
    return {
        field.name: values[field.name] for field in dataclasses.fields(flags) if values[field.name] != field.default
    }


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field of a dataclass parameter, and hand the command the dataclasses."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += map(_as_option, inspect.signature(parameter.annotation).parameters.values())
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    def run(**values: object) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def _as_option(field: inspect.Parameter) -> inspect.Parameter:
    kind, help_text, *metavar = get_args(field.annotation)
    # A plain bool is a switch. One that may be None also has a --no- form.
    names = ["--" + field.name.replace("_", "-")] if kind is bool else []
    option = typer.Option(*names, help=help_text, metavar="".join(metavar) or None, show_default=False)
    return field.replace(kind=field.KEYWORD_ONLY, annotation=Annotated[kind, option])
