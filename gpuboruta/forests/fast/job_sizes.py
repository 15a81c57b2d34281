"""How much of the fast forest's work makes one job. Work is counted in words of bitsets read."""

from __future__ import annotations

from gpuboruta.runtime.pool import Pool

_JOB_WORDS = 1 << 27
"""Words that a job reads at most: about a tenth of a second on one core, so Ctrl-C is felt at once."""
_SMALL_JOB_WORDS = 1 << 19
"""Less than this is not worth handing to another thread."""


def job_words(pool: Pool) -> int:
    """A card is a few hundred cores' worth, and wants its work in as few launches as possible."""
    return _JOB_WORDS << (8 if pool.device.is_gpu else 0)


def job_size(pool: Pool, count: int, words_each: int, most: int) -> int:
    """How many of `count` like items make a job: a whole number of jobs per worker, none too long."""
    most = max(1, min(most, job_words(pool) // words_each))
    n_jobs = pool.n_workers * -(-count // (most * pool.n_workers))
    return max(-(-count // n_jobs), min(most, _SMALL_JOB_WORDS // words_each))
