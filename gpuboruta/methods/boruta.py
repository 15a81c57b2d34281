"""Boruta: a column is relevant if it scores beyond what shuffled copies of columns do."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.errors import InputError
from gpuboruta.forests.base import EVIDENCE, GINI, RAW_PERMUTATION, SHAP, Z_SCORE, PairEvidence, Settings
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import Batch, Findings, Method, decisions_from, is_share
from gpuboruta.methods.champions import measure_against_shadows
from gpuboruta.methods.crediting import credit_sources
from gpuboruta.methods.design_tests import with_design_tests
from gpuboruta.methods.measured import Measured, join_batches
from gpuboruta.methods.options import Options
from gpuboruta.methods.race import Race, run_race
from gpuboruta.methods.second_look import look_again
from gpuboruta.methods.testing import resolution_notes
from gpuboruta.result import Decision
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.p_values import benjamini_hochberg, binomial_tails, holm
from gpuboruta.stats.shadows import ClassicShadows

DEFAULT_ALPHA = {"champion": 0.05, "classic": 0.01}
_BATCHES_NOTE = "To bound memory, the columns were tested in {} batches. Interactions were sought only within each."


@dataclass(eq=False, repr=False, kw_only=True)
class BorutaOptions(Options):
    shadows: str = "champion"
    alpha: float | None = None
    correction: str = "bonferroni"
    all_pairs: bool | None = None
    max_iter: int = 100
    rough_fix: bool = False


class BorutaMethod(BorutaOptions, Method):
    name = "boruta"
    preferred_importances = (EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION, SHAP)

    def check(self) -> None:
        super().check()
        self.require_one_of("shadows", ("champion", "classic"))
        self.require_one_of("rough_fix", (False, True))
        self.require("alpha", "None or a number in (0, 0.5]", lambda v: v is None or (is_share(v) and v <= 0.5))
        self.require_one_of("correction", ("bonferroni", "fdr"))
        if self.shadows == "classic":
            self.require("correction", "'bonferroni' with shadows='classic'", lambda v: v == "bonferroni")
            self.require("all_pairs", "None or False with shadows='classic'", lambda v: not v)
        self.require_one_of("all_pairs", (None, False, True))
        self.require_count("max_iter", most=sys.maxsize)

    @property
    def level(self) -> float:
        return DEFAULT_ALPHA[self.shadows] if self.alpha is None else self.alpha

    @property
    def is_published_race(self) -> bool:
        return self.shadows == "classic"

    def resolved_options(self) -> dict[str, object]:
        return {"alpha": self.level}

    def takes_derived_columns(self, settings: Settings) -> bool:
        return self.shadows == "champion" and settings.importance == EVIDENCE

    def takes_batches(self, settings: Settings) -> bool:
        return self.takes_derived_columns(settings) and not self.all_pairs and self.client is None

    def select_among(self, batches: Sequence[Batch], table: Table, rng: np.random.Generator, show: Show) -> Findings:
        if self.shadows == "classic":
            return super().select_among(batches, table, rng, show)

        def show_batch(n_done: int, n_in_all: int, note: str) -> None:
            show(len(parts) * n_in_all + n_done, len(batches) * n_in_all, note)

        parts: list[Measured] = []
        notes: tuple[str, ...] = (_BATCHES_NOTE.format(len(batches)),) if len(batches) > 1 else ()
        for batch in batches:
            measured, own_notes, is_evidence = self._measure(batch, len(batches) > 1, rng, show_batch)
            parts.append(measured)
            notes += tuple(note for note in own_notes if note not in notes)
        measured, found_through = credit_sources(join_batches(parts), table.derived)
        findings = self._decide(with_design_tests(measured, table, is_evidence, self.n_jobs))
        notes += resolution_notes(table.target, len(findings.decisions), self.level, self.correction)
        return findings._replace(notes=notes, found_through=found_through)

    def _measure(
        self, batch: Batch, is_one_of_many: bool, rng: np.random.Generator, show: Show
    ) -> tuple[Measured, tuple[str, ...], bool]:
        """The scores, their notes, and whether they are evidence. The batch's memory is free again on return."""
        with batch as workspace:
            forest = workspace.open_forest(replace(workspace.settings, for_error_rate=True))
            is_evidence = forest.settings.importance == EVIDENCE
            if self.all_pairs and (not is_evidence or workspace.pool.n_shards > 1):
                raise InputError(
                    "all_pairs=True needs the fast forest, its default score and a table that is held whole."
                )
            all_pairs = None if self.all_pairs is None and not is_one_of_many else bool(self.all_pairs)
            measured = measure_against_shadows(forest, workspace, int(self.max_iter), all_pairs, rng, show)
            return *look_again(measured, workspace, forest.settings, all_pairs, rng), is_evidence

    def _decide(self, measured: Measured) -> Findings:
        p_values, bars = measured.p_values, measured.null_history[:, 2]
        q_values = benjamini_hochberg(p_values) if self.correction == "fdr" else holm(p_values)
        confirmed = q_values <= self.level
        rejected = (q_values if self.correction == "fdr" else benjamini_hochberg(p_values)) > self.level
        tentative = ~confirmed & ~rejected
        if self.rough_fix:
            confirmed[tentative] = np.nanmedian(measured.history[:, tentative], axis=0) > np.median(bars)
            rejected = ~confirmed
        n_rounds = len(measured.history)
        hits = (measured.history > bars[:, None]).sum(axis=0, dtype=np.int32)
        rounds = n_rounds - np.isnan(measured.history).sum(axis=0, dtype=np.int32)
        return Findings(
            decisions=decisions_from(confirmed, rejected & ~confirmed),
            importance=measured.importance,
            statistics={"hits": hits, "rounds": rounds, "p_value": p_values, "q_value": q_values},
            history=measured.history,
            null_history=measured.null_history,
            null_name="shadows",
            n_iter=n_rounds,
            stop_reason=measured.stop_reason,
            partners=_clear_partners(measured.pairs, self.level),
            alone=None if measured.alone is None else measured.alone[: len(p_values)],
            settled=tentative if self.rough_fix else None,
        )

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        """The published algorithm."""
        forest, max_iter = workspace.open_forest(), int(self.max_iter)
        rule = BonferroniRule(self.level, forest.n_columns, max_iter)

        def on_round(race: Race) -> None:
            show(race.n_rounds, max_iter, race.note())

        race = run_race(forest, ClassicShadows(forest.max_shift, rng), rule, max_iter, rng, on_round)
        if not self.rough_fix:
            return race.findings()
        tentative = race.decisions == Decision.TENTATIVE
        race.rough_fix(winners_become=Decision.CONFIRMED)
        return race.findings()._replace(settled=tentative)


def _clear_partners(pairs: PairEvidence | None, alpha: float) -> np.ndarray | None:
    """The partners in the pairs that pass a correction for all pairs."""
    if pairs is None:
        return None
    return np.where(pairs.evidence > np.log(len(pairs.evidence) / alpha), pairs.partners, -1)


class BonferroniRule:
    """R Boruta's rule: a binomial test of the hits, at `alpha` over the original number of columns."""

    def __init__(self, alpha: float, n_columns: int, max_rounds: int) -> None:
        self._alpha = alpha
        self._n_columns = n_columns
        self._max_rounds = max_rounds

    def _hits_needed(self, n_rounds: int) -> int:
        return _count_hits_needed(n_rounds, self._n_columns, self._alpha)

    def bar(self, shadow_scores: np.ndarray) -> float:
        return shadow_scores.max()

    def can_decide(self, n_rounds: int) -> bool:
        return self._hits_needed(n_rounds) <= n_rounds

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        needed = self._hits_needed(n_rounds)
        return decisions_from(confirmed=hits >= needed, rejected=hits <= n_rounds - needed)

    def plan(self, race: Race) -> int:
        """The rounds until a column could be rejected do not depend on each other, so they run as one batch."""
        fewest_hits = int(race.hits[race.undecided].min())
        last = race.n_rounds + 1
        while last < self._max_rounds and last - fewest_hits < self._hits_needed(last):
            last += 1
        return last - race.n_rounds

    def reason_to_stop(self, race: Race) -> str | None:
        """As in R, the race runs out its rounds."""
        return None


@functools.lru_cache(maxsize=1024)
def _count_hits_needed(n_rounds: int, n_columns: int, alpha: float) -> int:
    """Hits that confirm a column after this many rounds; as many misses reject it."""
    return int(np.count_nonzero(binomial_tails(n_rounds) * n_columns >= alpha))
