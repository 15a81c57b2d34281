"""The CPU benchmarks: `python benchmarks/run.py [SECTION ...]` prints Markdown tables. Needs Linux."""

import argparse
import os
import re
from pathlib import Path

import comparisons
import descriptions
import error_rates
import features
import internals
import own_forest
import problems
import subsets
import targets
import wide_csv

SECTIONS = {
    section.__name__: section
    for section in (
        *(comparisons.quality, comparisons.speed, comparisons.shapes, comparisons.large, comparisons.stability),
        *(comparisons.baseline, comparisons.classes_and_sparse),
        *(error_rates.studies, error_rates.hidden_effects, error_rates.null_tables, error_rates.wide_null_tables),
        *(comparisons.methods, comparisons.family, internals.threads, internals.inner_loop, internals.command_line),
        *(internals.interfaces, internals.forests, internals.cluster, own_forest.own_forest, wide_csv.wide_csv),
        *(features.features, targets.other_targets, targets.whole_numbers),
        *(descriptions.describing_cost, descriptions.describing_accuracy),
        *(subsets.contests, subsets.further_contests, subsets.subset_promises),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--cap", type=int, default=30, help="seconds that another package gets per fit (30)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section named {unknown.pop()}")
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)|$", about)[1]
    print(f"{model}, {len(os.sched_getaffinity(0))} cores, AVX-512 popcount: {'avx512_vpopcntdq' in about}")
    if not problems.suite():
        print(f"No reference suite at {problems.SUITE}; set GPUBORUTA_WORKLOADS. Its rows are left out.")
    for name in arguments.sections or SECTIONS:
        print(f"\n## {name}\n\n{SECTIONS[name].__doc__}\n")
        for number, row in enumerate(SECTIONS[name](arguments.cap)):
            print(
                "| " + " | ".join(map(str, row)) + " |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True
            )


if __name__ == "__main__":
    main()
