"""Survival and several targets on the command line."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import load_report


@pytest.fixture
def trial(command):
    """`age` bears on death, `site` on follow-up and `dose` on nausea. One status is missing."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 4)), columns=["age", "site", "dose", "noise"])
    death, leaving = rng.exponential(np.exp(-table["age"])), rng.exponential(np.exp(table["site"]))
    table["days"], table["status"] = np.minimum(death, leaving), np.where(death <= leaving, "Dead", "Alive")
    table["nausea"] = table["dose"] + rng.normal(size=600) > 0
    table.loc[7, "status"] = None
    table.to_csv("trial.csv", index=False)
    return lambda *arguments: command("select", "trial.csv", "--seed", "0", *arguments)


def test_event_makes_the_target_a_survival_time(trial):
    code, out, err = trial("--target", "days", "--event", "status", "--reduced", "small.csv", "--out", "r.csv")
    assert (code, load_report("r.csv").attrs["task"]) == (0, "survival")
    assert "Left out 1 of 600 rows" in err
    assert "with an event" in out
    assert pd.read_csv("small.csv").columns.tolist() == ["age", "days", "status"]


def test_target_repeats(trial):
    code, out, _ = trial("--target", "status", "--target", "nausea", "--ignore", "days", "--reduced", "small.csv")
    assert code == 0
    assert "multi-output (2 targets" in out
    assert pd.read_csv("small.csv").columns.tolist() == ["age", "site", "dose", "status", "nausea"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target days --task survival", "--target and --event"),
        ("--target days --event days", "both the target and the event"),
        ("--target days --event age", "The event 'age' must be 1 or True"),
        ("--target days --target dose --event status", "one --target"),
        ("--target days --event status --task regression", "no other --task"),
        ("--target days --event status --forest random_forest", "cannot take a survival target"),
    ],
)
def test_mistakes_are_named(trial, arguments, message):
    code, _, err = trial(*arguments.split())
    assert code != 0
    assert message in " ".join(err.split())
