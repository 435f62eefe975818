"""Running the engine's tasks on local threads, a `concurrent.futures.Executor` or a Dask client."""

import hashlib
import os
import pickle
import platform
import tempfile
import uuid
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from bayescausal.errors import InputError
from bayescausal.inference.models import Models

Task = tuple[Any, ...]  # a function, and its arguments after the models
_BATCHES_PER_WORKER = 8


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """The matrices are small, and threads inside BLAS would only fight those that run the tasks."""
    return _libraries().limit(limits=1, user_api="blas")


def _local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Parcel(NamedTuple):
    """The pickled models. A worker reads them from the file if it can, and is otherwise sent the content."""

    digest: str
    path: str
    content: bytes | None = None


class _Lacking(NamedTuple):
    """The answer of a worker that needs the content."""

    host: str
    process: int


_unpacked: dict[str, Models] = {}  # in a worker, the latest models by their digest


def _unpack(parcel: _Parcel) -> Models | None:
    if (models := _unpacked.get(parcel.digest)) is None:
        content = parcel.content
        if content is None:
            with suppress(OSError):
                content = Path(parcel.path).read_bytes()
        # On another machine, anyone could have put a file at that path.
        if content is not None and hashlib.sha256(content).hexdigest() == parcel.digest:
            _unpacked.clear()
            models = _unpacked[parcel.digest] = pickle.loads(content)
    return models


def _run_batch(models: Models, tasks: Sequence[Task]) -> list[Any]:
    return [function(models, *arguments) for function, *arguments in tasks]


def _run_remotely(shared: Models | _Parcel, tasks: Sequence[Task]) -> list[Any] | _Lacking:
    models = _unpack(shared) if isinstance(shared, _Parcel) else shared
    if models is None:
        return _Lacking(platform.node(), os.getpid())
    with one_blas_thread():
        return _run_batch(models, tasks)


class Workers:
    """Hands the table's models to each worker once, however many tasks follow."""

    def __init__(self, models: Models, executor: Any = None) -> None:
        self._is_dask = hasattr(executor, "scatter")
        if not (executor is None or self._is_dask or isinstance(executor, Executor)):
            raise InputError(f"executor={executor!r} is neither a concurrent.futures.Executor nor a Dask client.")
        self._models, self._executor = models, executor
        self._is_local = executor is None or isinstance(executor, ThreadPoolExecutor)
        self._shared: Any = models
        if self._is_dask:
            # As a task's result, unlike scattered data, the scheduler can restore it when workers die.
            self._shared = executor.submit(pickle.loads, pickle.dumps(models), key=f"models-{uuid.uuid4()}")
        elif not self._is_local:
            folder = tempfile.TemporaryDirectory()
            weakref.finalize(self, folder.cleanup)
            path, content = Path(folder.name, "models"), pickle.dumps(models)
            path.write_bytes(content)
            self._shared = _Parcel(hashlib.sha256(content).hexdigest(), str(path))

    def run(self, tasks: Sequence[Task], small: bool = False) -> Iterator[tuple[int, Any]]:
        """Yield each task's position and result as it ends. `small` tasks travel in batches."""
        workers = max(1, sum(self._executor.nthreads().values())) if self._is_dask else _local_cores()
        size = max(1, min(16, len(tasks) // (_BATCHES_PER_WORKER * workers))) if small else 1
        with one_blas_thread():
            if self._executor is None and (len(tasks) < 2 or workers == 1):
                yield from ((at, _run_batch(self._models, [task])[0]) for at, task in enumerate(tasks))
                return
            executor = self._executor or ThreadPoolExecutor(workers)
            try:
                yield from self._results(executor, {at: tasks[at : at + size] for at in range(0, len(tasks), size)})
            finally:
                if executor is not self._executor:
                    executor.shutdown(wait=False)

    def _results(self, executor: Any, batches: dict[int, Sequence[Task]]) -> Iterator[tuple[int, Any]]:
        """An executor cannot address a worker. But one that lacks the models is idle, and so takes the next batch.

        So the first batch that it turns down goes out again with the content, and the others wait for that to end.
        """
        run, options = _run_batch if self._is_local else _run_remotely, {"pure": False} if self._is_dask else {}
        ended = SimpleQueue[Future[Any]]()
        running: dict[Future[Any], tuple[int, _Lacking | None]] = {}
        waiting: dict[_Lacking, list[int]] = {}

        def submit(at: int, meant_for: _Lacking | None = None) -> None:
            shared = self._shared._replace(content=Path(self._shared.path).read_bytes()) if meant_for else self._shared
            future = executor.submit(run, shared, batches[at], **options)
            running[future] = at, meant_for
            future.add_done_callback(ended.put)

        try:
            for at in batches:
                submit(at)
            while running:
                at, meant_for = running.pop(future := ended.get())
                if not isinstance(answer := future.result(), _Lacking):
                    for held in waiting.pop(meant_for) if meant_for else ():
                        submit(held)
                    yield from enumerate(answer, at)
                elif answer in waiting:
                    waiting[answer].append(at)
                else:
                    waiting[answer] = []
                    submit(at, answer)
        finally:
            for future in running:
                future.cancel()
