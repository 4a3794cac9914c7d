import operator
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from leastwise.core.threads import ordered_map, thread_count
from leastwise.engines.dataset import merge_in_tree


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 21])
def test_a_tree_merge_keeps_the_order(count):
    assert merge_in_tree(([item] for item in range(count)), operator.add) == list(range(count))


def test_items_are_drawn_only_just_ahead_of_the_results():
    drawn = []
    results = ordered_map(lambda item: item, (drawn.append(i) or i for i in range(1_000)))
    assert [next(results), next(results)] == [0, 1]
    assert len(drawn) <= thread_count() + 3
    results.close()


def test_a_failure_stops_the_work_and_gives_blas_its_threads_back():
    before, started = [pool["num_threads"] for pool in threadpool_info()], []
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda item: started.append(item) or 1 / (item - 5), range(5_000)))
    assert max(started) <= 5 + thread_count()
    assert [pool["num_threads"] for pool in threadpool_info()] == before


def threads_used():
    return set(ordered_map(lambda _: threading.get_ident(), range(20)))


def test_a_limit_set_with_threadpoolctl_is_respected():
    with threadpool_limits(1):
        assert threads_used() == {threading.get_ident()}


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"])
def test_a_limit_in_the_environment_is_respected(monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert threads_used() == {threading.get_ident()}
