import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import pandas as pd
import pytest

import bayescausal as bc
from bayescausal import options
from bayescausal.inference import engine, executors
from bayescausal.inference.models import Models

DATA = bc.simulate("a -> b -> c; a -> d", 100, noise="laplace")


def discover(data=DATA, **keywords):
    return bc.discover(data, **{"mechanisms": "linear", "confounders": False} | keywords)


@pytest.fixture(scope="module")
def local():
    return discover()


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.ranking, second.ranking, check_exact=True)
    assert first.edge_probabilities.equals(second.edge_probabilities)


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def after_tasks(monkeypatch, count, action):
    """Act once that many tasks have ended."""
    ended = []

    def report(added, done):
        ended.extend([1] * done)
        if done and len(ended) == count:
            action()

    monkeypatch.setattr(options, "progress_bar", lambda shown: nullcontext(report))
    return ended


def test_a_thread_pool_gives_the_local_result_and_stays_open(local):
    with ThreadPoolExecutor(3) as pool:
        assert_same(discover(executor=pool), local)
        assert pool.submit(int, "7").result() == 7


def test_a_process_pool_gives_the_local_result_from_one_copy_of_the_data(local, monkeypatch):
    copies = counted(monkeypatch, Models, "__reduce__")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(discover(executor=pool), local)
        assert len(copies) == 1
        assert_same(discover(2 * DATA, executor=pool), discover(2 * DATA))


def test_a_dask_cluster_gives_the_local_result_though_a_worker_dies(local, monkeypatch):
    distributed = pytest.importorskip("distributed")
    copies = counted(monkeypatch, Models, "__reduce__")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        processes = client.run(os.getpid)

        def kill_a_worker_that_holds_the_data():
            holders = next(found for key, found in client.who_has().items() if str(key).startswith("models-"))
            os.kill(processes[holders[0]], signal.SIGKILL)

        ended = after_tasks(monkeypatch, 2, kill_a_worker_that_holds_the_data)
        assert_same(discover(executor=client), local)
        assert len(ended) > 10
        assert set(processes.values()) - set(client.run(os.getpid).values())
    assert len(copies) == 1


def test_a_rerun_computes_nothing(local, tmp_path, monkeypatch):
    discover(cache=tmp_path)
    calls = counted(monkeypatch, engine, "approximate"), counted(monkeypatch, engine, "sample")
    again = discover(cache=tmp_path)
    assert calls == ([], [])
    assert_same(again, local)
    assert again.effect("a", "c").mean == local.effect("a", "c").mean


def test_an_interrupted_run_goes_on_where_it_stopped(local, tmp_path, monkeypatch):
    whole = after_tasks(monkeypatch, 0, None)
    discover()
    after_tasks(monkeypatch, 6, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        discover(cache=tmp_path)
    rest = after_tasks(monkeypatch, 0, None)
    assert_same(discover(cache=tmp_path), local)
    assert len(rest) == len(whole) - 6


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"noise": "laplace"},
        {"priors": {"slope": 2.0}},
        {"data": DATA.assign(b=DATA.b.mask(DATA.index == 3, 0.0))},
    ],
)
def test_the_cache_never_answers_another_question(tmp_path, change):
    question = {"data": DATA, "graph": "a -> b", "mechanisms": "linear"}
    first = bc.evidence(**question, cache=tmp_path)
    assert first != bc.evidence(**question | change, cache=tmp_path) == bc.evidence(**question | change)


def test_a_damaged_cache_names_the_remedy(tmp_path):
    bc.evidence(DATA, "a -> b", cache=tmp_path)
    next(tmp_path.iterdir()).write_text("not a database" * 100)
    with pytest.raises(bc.InputError, match="Delete it"):
        bc.evidence(DATA, "a -> b", cache=tmp_path)


class Elsewhere(Executor):
    """Pickles each task for one of two workers, which keep their own state and may not see this machine's files."""

    def __init__(self, monkeypatch, sees_files):
        self.patch, self.sees_files, self.sizes = monkeypatch, sees_files, []
        self.states, self.turn = [{}, {}], 0

    def submit(self, function, parcel, tasks):
        message = pickle.dumps((parcel if self.sees_files else parcel._replace(path=parcel.path + "?"), tasks))
        self.sizes.append(len(message))
        with self.patch.context() as patch:
            patch.setattr(executors, "_unpacked", self.states[self.turn])
            patch.setattr(executors.platform, "node", lambda: f"node {self.turn}")
            future = Future()
            future.set_result(function(*pickle.loads(message)))
        self.turn = 1 - self.turn
        return future


@pytest.mark.parametrize("sees_files", [True, False])
def test_any_executor_gets_the_table_once_for_each_worker(monkeypatch, sees_files):
    data = bc.simulate("a -> b -> c; a -> d", 1000, noise="laplace")
    executor = Elsewhere(monkeypatch, sees_files)
    assert_same(discover(data, executor=executor, noise="gaussian"), discover(data, noise="gaussian"))
    assert len(executor.sizes) > 10
    assert all(executor.states)
    assert sum(size > data.to_numpy().nbytes for size in executor.sizes) == (0 if sees_files else 2)
