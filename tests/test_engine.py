"""What a run promises its methods."""

from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np

from gpuboruta import engine, make_demo
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.methods.base import Findings
from gpuboruta.methods.boruta import BorutaMethod


def test_a_second_analysis_reads_the_table_that_the_first_did():
    class TwoAnalyses(BorutaMethod):
        def select_among(self, batches, table, rng, show):
            with batches[0] as workspace:
                by_gini = replace(workspace, settings=replace(workspace.settings, importance="gini"))
                BorutaMethod(max_iter=2).select_among([nullcontext(by_gini)], table, np.random.default_rng(1), show)
                return super().select_among([nullcontext(workspace)], table, rng, show)

    X, y, _ = make_demo(500)
    with mock.patch.object(FastLibrary, "prepare", autospec=True, side_effect=FastLibrary.prepare) as prepare:
        second = engine.run(TwoAnalyses(random_state=0), X, y)
    assert prepare.call_count == 1
    assert second.report.equals(engine.run(BorutaMethod(random_state=0), X, y).report)


def test_the_report_is_by_decision_then_importance_then_position():
    rng = np.random.default_rng(0)
    decisions, importance = rng.integers(-1, 2, 500), rng.integers(-5, 5, 500) / 2

    class Scripted(BorutaMethod):
        def select_among(self, batches, table, rng, show):
            return Findings(decisions, importance, {}, importance[None], np.zeros((1, 3)), "shadows", 1, "it ended")

    result = engine.run(Scripted(), rng.normal(size=(4, 500)), [0, 1, 0, 1])
    expected = sorted(range(500), key=lambda j: (-decisions[j], -importance[j], j))
    assert result.positions.tolist() == expected
    assert result.report.index.tolist() == [f"x{j}" for j in expected]
    assert result.report["decision"].tolist() == [
        ["tentative", "confirmed", "rejected"][d] for d in decisions[expected]
    ]
