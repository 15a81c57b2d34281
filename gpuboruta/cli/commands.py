"""The commands and their options. Heavy libraries are imported only once a command runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpuboruta import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


File = Annotated[Path, typer.Argument(help="CSV or TSV (compressed too), Parquet or Excel.", show_default=False)]
Target = Annotated[str, _option("The column to explain.", "COLUMN")]
Ignore = Annotated[list[str] | None, _option("Leave this column out. Repeatable.", "COLUMN")]
Weight = Annotated[str | None, _option("The column of row weights.", "COLUMN")]
Seed = Annotated[int | None, _option("Makes the run repeatable.", "N")]
Out = Annotated[list[Path] | None, _option("Save the report as .csv, .json or .html. Repeatable.", "FILE")]
Device = Annotated[str | None, _option("auto (default), cpu, cuda or cuda:N.", "NAME")]
Encoding = Annotated[str | None, _option("Of a text file that is not UTF-8, such as cp1252 or gb18030.", "NAME")]
Delimiter = Annotated[str | None, _option("Between the cells of a text file.", "CHAR")]
Decimal = Annotated[str | None, _option("The decimal mark: a point or a comma.", "CHAR")]
SkipRows = Annotated[int | None, _option("Rows above the column names.", "N")]
Sheet = Annotated[str | None, _option("The sheet of an Excel file.", "NAME")]
DateFormat = Annotated[str | None, _option("Such as %d/%m/%Y.", "FORMAT")]
Missing = Annotated[list[str] | None, _option("A further spelling of a missing value. Repeatable.", "TEXT")]
Categorical = Annotated[list[str] | None, _option("Read this column as categories. Repeatable.", "COLUMN")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpuboruta {__version__}")
        raise typer.Exit


@app.callback()
def gpuboruta(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find the columns of a table that relate to its target."""


@app.command()
def select(
    file: File,
    target: Target,
    method: Annotated[str, _option("boruta (default), vita, r2vim or permutation.", "NAME")] = "boruta",
    out: Out = None,
    seed: Seed = None,
    ignore: Ignore = None,
    keep: Annotated[list[str] | None, _option("Like --ignore, but copy it to the reduced tables.", "COLUMN")] = None,
    weight: Weight = None,
    reduced: Annotated[Path | None, _option("Write the confirmed columns and the target here.", "FILE")] = None,
    test: Annotated[Path | None, _option("A second table to reduce to the same columns.", "FILE")] = None,
    test_reduced: Annotated[Path | None, _option("Where to write the reduced --test table.", "FILE")] = None,
    task: Annotated[str | None, _option("auto (default), classification or regression.", "NAME")] = None,
    class_weight: Annotated[str | None, _option("balanced.", "NAME")] = None,
    forest: Annotated[
        str | None, _option("fast (default), random_forest, adaboost, xgboost or lightgbm.", "NAME")
    ] = None,
    importance: Annotated[
        str | None, _option("auto (default), evidence, gini, permutation or raw_permutation.", "NAME")
    ] = None,
    n_estimators: Annotated[int | None, _option("Trees per forest.", "N")] = None,
    max_depth: Annotated[int | None, _option("Depth of the trees.", "N")] = None,
    max_features: Annotated[
        str | None, _option("Columns tried at a node: a count, a share, sqrt or log2.", "N")
    ] = None,
    alpha: Annotated[float | None, _option("Test level: 0.01 for boruta, 0.05 for vita and permutation.", "P")] = None,
    shadows: Annotated[str | None, _option("boruta: champion (default) or classic.", "NAME")] = None,
    max_iter: Annotated[int | None, _option("boruta: most rounds (100).", "N")] = None,
    rough_fix: Annotated[bool, _flag("--rough-fix", "boruta: settle the tentative columns.")] = False,
    correction: Annotated[str | None, _option("vita, permutation: fdr (default), bonferroni or none.", "NAME")] = None,
    n_runs: Annotated[int | None, _option("r2vim: forests (10).", "N")] = None,
    factor: Annotated[float | None, _option("r2vim: least relative importance (3).", "X")] = None,
    n_permutations: Annotated[int | None, _option("permutation: shuffles (100).", "N")] = None,
    null: Annotated[
        str | None, _option("permutation: max (default), count, normal, lognormal, gamma or auto.", "NAME")
    ] = None,
    device: Device = None,
    n_jobs: Annotated[int | None, _option("Threads. By default, every core.", "N")] = None,
    scheduler: Annotated[str | None, _option("Share the work on this Dask cluster.", "ADDRESS")] = None,
    quiet: Annotated[bool, _flag("--quiet", "Print no summary and no progress.")] = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    missing: Missing = None,
    categorical: Categorical = None,
) -> None:
    """Decide which columns of FILE relate to the target."""
    given = _given(locals())
    from gpuboruta.cli.select import run_select

    run_select(given)


@app.command()
def adaboost(
    file: File,
    target: Target,
    out: Annotated[Path | None, _option("Save the importances as .csv.", "FILE")] = None,
    seed: Seed = None,
    ignore: Ignore = None,
    weight: Weight = None,
    coeflearn: Annotated[str | None, _option("Breiman (default), Freund or Zhu.", "NAME")] = None,
    boos: Annotated[bool, typer.Option(help="Fit each tree to a bootstrap sample.")] = True,
    mfinal: Annotated[int | None, _option("Trees (100).", "N")] = None,
    maxdepth: Annotated[int | None, _option("Depth of the trees (30).", "N")] = None,
    minsplit: Annotated[int | None, _option("Fewest rows in a node that is split (20).", "N")] = None,
    minbucket: Annotated[int | None, _option("Fewest rows in a leaf (7).", "N")] = None,
    cp: Annotated[float | None, _option("Pruning strength (0.01).", "X")] = None,
    surrogates: Annotated[bool, _flag("--surrogates", "Credit surrogate splits, as caret can.")] = False,
    competes: Annotated[bool, _flag("--competes", "Credit runners-up, as caret does.")] = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    missing: Missing = None,
    categorical: Categorical = None,
) -> None:
    """Rank the columns of FILE as R's adabag does."""
    given = _given(locals()) | {"boos": boos}
    from gpuboruta.cli.adaboost import run_adaboost

    run_adaboost(given)


@app.command()
def demo(out: Out = None, seed: Seed = 0, device: Device = None) -> None:
    """Run Boruta on a built-in table whose relevant columns are known."""
    given = _given(locals())
    from gpuboruta.cli.select import run_demo

    run_demo(given)


@app.command()
def doctor() -> None:
    """Check the installation and the GPU, and name the fixes."""
    from gpuboruta.cli.doctor import diagnose

    print("\n".join(f"{title:<14}{finding}" for title, finding in diagnose()))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed. The rest keep the defaults of the Python interface."""
    return {name: value for name, value in options.items() if value is not None and value is not False}
