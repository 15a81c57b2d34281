"""The commands. Heavy libraries are imported only once a command runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated

import typer

from gpuboruta import __version__
from gpuboruta.cli.flags import (
    AdaBoostFlags,
    ColumnFlags,
    MethodFlags,
    ReduceFlags,
    ReportFlags,
    RunFlags,
    with_flag_groups,
)
from gpuboruta.io.read_options import ReadOptions

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

File = Annotated[Path, typer.Argument(help="CSV or TSV (compressed too), Parquet, Excel, ARFF or .h5ad.")]
Seed = Annotated[int | None, typer.Option(help="Makes the run repeatable.", metavar="N", show_default=False)]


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
@with_flag_groups
def select(
    file: File,
    columns: ColumnFlags,
    run: RunFlags,
    reports: ReportFlags,
    reducing: ReduceFlags,
    method_flags: MethodFlags,
    reading: ReadOptions,
) -> None:
    """Decide which columns of FILE relate to the target."""
    from gpuboruta.cli.run_select import run_select

    run_select(file, columns, run, reports, reducing, method_flags, reading)


@app.command()
@with_flag_groups
def adaboost(
    file: File,
    columns: ColumnFlags,
    boosting: AdaBoostFlags,
    reading: ReadOptions,
    out: Annotated[Path | None, typer.Option(help="Save the importances as .csv.", metavar="FILE")] = None,
    seed: Seed = None,
) -> None:
    """Rank the columns of FILE as R's adabag does."""
    from gpuboruta.cli.run_adaboost import run_adaboost

    run_adaboost(file, columns, boosting, reading, out, seed)


@app.command()
@with_flag_groups
def demo(
    reports: ReportFlags,
    seed: Seed = 0,
    device: Annotated[str | None, typer.Option(help="auto (default), cpu, cuda or cuda:N.", metavar="NAME")] = None,
) -> None:
    """Run Boruta on a built-in table whose relevant columns are known."""
    from gpuboruta.cli.run_select import run_demo

    run_demo(RunFlags(seed=seed), reports, MethodFlags(device=device))


@app.command()
def doctor() -> None:
    """Check the installation and the GPU, and name the fixes."""
    from gpuboruta.cli.doctor import diagnose

    print("\n".join(f"{title:<14}{finding}" for title, finding in diagnose()))
