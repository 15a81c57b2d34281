import threading

import pytest

from gpuboruta import Boruta, make_demo
from gpuboruta.forests.fast import growing
from gpuboruta.runtime.pool import Threads, count_threads, spans


def test_one_job_means_one_thread(monkeypatch):
    seen, grow = set(), growing.grow_grove
    monkeypatch.setattr(growing, "grow_grove", lambda *job, **how: seen.add(threading.get_ident()) or grow(*job, **how))
    Boruta(n_jobs=1, device="cpu").fit(*make_demo()[:2])
    assert seen == {threading.get_ident()}


def test_the_usable_cores_bound_the_threads(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert [count_threads(n_jobs) for n_jobs in (None, -1, -2, -9, 2, 64)] == [3, 3, 2, 1, 2, 3]


def test_results_keep_their_order_and_an_error_stops_the_rest():
    threads, started = Threads(3), []
    assert threads.starmap(pow, [(i, 2) for i in range(50)]) == [i * i for i in range(50)]
    with pytest.raises(ZeroDivisionError):
        Threads(1).starmap(lambda i: started.append(i) or 1 / (i - 2), [(i,) for i in range(9)])
    assert started == [0, 1, 2]
    with pytest.raises(ZeroDivisionError):
        threads.starmap(lambda i: 1 / (i - 40), [(i,) for i in range(50)])


def test_spans_cover_the_range():
    for total in range(30):
        for size in range(8):
            pieces = [range(total)[span] for span in spans(total, size)]
            assert [i for piece in pieces for i in piece] == list(range(total))
            assert all(0 < len(piece) <= max(size, 1) for piece in pieces)
