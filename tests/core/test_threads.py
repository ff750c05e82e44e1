import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from moim.core.threads import map_blocks, map_tasks, meanwhile, n_threads, serial_blas, started, thread_limit


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_blocks_come_back_in_order(threads):
    with thread_limit(threads):
        assert map_blocks(lambda a, b: (a, b), 10, 4) == [(0, 4), (4, 8), (8, 10)]
        assert map_blocks(lambda a, b: (a, b), 0, 4) == []


@pytest.mark.parametrize("helpers", [0, 1, 3])
def test_started_tasks_come_back_in_order_and_leave_the_block_its_threads(helpers):
    with thread_limit(4), started(lambda x: x * x, range(6), helpers) as finish:
        assert n_threads() == 4
        assert finish() == [0, 1, 4, 9, 16, 25]


def test_a_block_that_fails_waits_for_the_task_in_hand_and_starts_no_other():
    begun, release, done = threading.Event(), threading.Event(), []

    def task(number):
        begun.set()
        release.wait()
        done.append(number)

    with pytest.raises(KeyError), started(task, range(5), 1):
        assert begun.wait(10)
        threading.Timer(0.3, release.set).start()
        raise KeyError
    assert done == [0]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_job_beside_a_block_is_done_once_and_its_error_is_raised(threads):
    done = []
    with thread_limit(threads):
        with meanwhile(lambda: done.append(n_threads())):
            pass
        with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
            pass
    assert done == [threads]


def test_nested_calls_run_serially():
    with thread_limit(4):
        assert map_tasks(lambda _: map_tasks(lambda _: n_threads(), range(2)), range(3)) == [[1, 1]] * 3


def test_an_error_reaches_the_caller_and_blas_is_restored():
    before = [pool["num_threads"] for pool in threadpool_info()]
    with pytest.raises(ZeroDivisionError):
        map_tasks(lambda x: 1 / x, [2, 1, 0, 3])
    assert [pool["num_threads"] for pool in threadpool_info()] == before


def test_any_thread_can_hold_blas_and_any_other_restore_it():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before = counts()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            assert counts() <= {1}
        hold = serial_blas()
        other.submit(hold.__enter__).result()
        with serial_blas():
            assert counts() <= {1}
            other.submit(hold.__exit__, None, None, None).result()
        assert counts() == before
