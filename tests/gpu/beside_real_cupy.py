"""Runs fits on the stand-in and on real CuPy side by side, and counts what first use compiles and launches.

It needs CuPy 14.0.1, NVRTC and g++, and no card. It replaces the CUDA runtime for good, so it is a process of its own.
"""

import os
import sys
import tempfile
from unittest import mock

MOST_LAUNCHES = 200
MOST_COMPILED = 20
"""Each takes about 0.1 s, and first use may take 4 s. Seconds are printed; they are too noisy to assert."""


def main():
    import cardless_cupy
    import paired_cupy
    from gpu_examples import assert_same_run, messy, numbers

    from gpuboruta import Boruta
    from gpuboruta.forests.fast.selfcheck import check_card
    from gpuboruta.runtime import device

    def fit_on_both(X, y, **options):
        assert_same_run(*(Boruta(device=name, random_state=0, **options).fit(X, y) for name in ("cuda", "cpu")))

    # CuPy imports itself by name as it runs, so only gpuboruta is shown the pair.
    with mock.patch.object(device, "_import_cupy", return_value=paired_cupy):
        check_card(device.Device(0))
        cardless_cupy.launches.clear()
        fit_on_both(*numbers(n_rows=2000, n_columns=60))
        n_launches, seconds = len(cardless_cupy.launches), cardless_cupy.compile_seconds
        print(f"First use compiled {len(seconds)} programs in {sum(seconds):.1f} s.")
        print(f"A 2,000 x 60 fit made {n_launches} launches.")
        assert 0 < len(seconds) <= MOST_COMPILED
        assert 0 < n_launches <= MOST_LAUNCHES
        for task in ("binary", "multiclass", "regression", "survival", "several"):
            for importance in ("evidence", "gini", "permutation"):
                fit_on_both(*messy(task), importance=importance, n_estimators=6, max_depth=3, max_iter=14)
    print("Real CuPy accepted every operation, with the stand-in's shapes and types.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUPY_CACHE_DIR"] = folder
        main()
    sys.stdout.flush()
    os._exit(0)  # At an orderly exit, CuPy frees its memory through the Python functions that are by then gone.
