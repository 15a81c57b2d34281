"""`--method minimal`."""

import pandas as pd
import pytest

from gpuboruta import MinimalSubset, load_report, make_demo

SELECT = ("select", "train.csv", "--target", "left", "--seed", "0")


@pytest.mark.parametrize("top", [None, 3])
def test_the_command_matches_python(command, top):
    flags = ("--method", "minimal", "--out", "r.csv", "--reduced", "few.csv", *(["--top", str(top)] if top else []))
    code, out, err = command(*SELECT, *flags)
    assert (code, err) == (0, "")
    expected = MinimalSubset(top, random_state=0).fit(*make_demo()[:2])
    names = expected.get_feature_names_out().tolist()
    assert f"{top or len(names)} chosen" in out
    assert load_report("r.csv").index[: len(names)].tolist() == expected.report_.index[: len(names)].tolist()
    assert pd.read_csv("few.csv").columns.tolist() == [*names, "Left"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--top 3", "Add --method minimal"),
        ("--method minimal --top 0", "--top must be at least 1"),
        ("--method minimal --forest lightgbm", "--forest does not apply"),
        ("--method minimal --scheduler nowhere", "--scheduler does not apply"),
    ],
)
def test_flags_that_do_not_fit_are_named(command, flags, message):
    code, _, err = command(*SELECT, *flags.split())
    assert code != 0
    assert message in err
