from threadpoolctl import threadpool_info, threadpool_limits

from gpuboruta import Boruta, engine, make_demo
from gpuboruta.runtime.blas import one_blas_thread


def fewest_blas_threads():
    return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_the_last_of_overlapping_holders_lifts_the_limit():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert fewest_blas_threads() == 1
        assert fewest_blas_threads() == 2


def test_the_host_stages_of_a_run_keep_to_one_blas_thread(monkeypatch):
    seen, describe = [], engine.describe
    monkeypatch.setattr(engine, "describe", lambda *given: seen.append(fewest_blas_threads()) or describe(*given))
    with threadpool_limits(2, "blas"):
        Boruta(max_iter=1).fit(*make_demo(300)[:2])
    assert seen == [1]
