"""Running the engine's tasks on local threads, a `concurrent.futures.Executor` or a Dask client."""

import os
import pickle
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from bayescausal.errors import InputError
from bayescausal.priors.models import Models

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


@lru_cache(maxsize=1)
def _models_from(path: Path) -> Models:
    models: Models = pickle.loads(path.read_bytes())
    return models


def _run_batch(models: Models | Path, tasks: Sequence[Task]) -> list[Any]:
    models = _models_from(models) if isinstance(models, Path) else models
    return [function(models, *arguments) for function, *arguments in tasks]


def _run_remotely(models: Models | Path, tasks: Sequence[Task]) -> list[Any]:
    with one_blas_thread():
        return _run_batch(models, tasks)


class Workers:
    """Hands the table's models to each worker once, however many tasks follow."""

    def __init__(self, models: Models, executor: Any = None) -> None:
        self._is_dask = hasattr(executor, "scatter")
        if not (executor is None or self._is_dask or isinstance(executor, Executor)):
            raise InputError(f"executor={executor!r} is neither a concurrent.futures.Executor nor a Dask client.")
        self._models, self._executor = models, executor
        self._shared: Any = models
        if self._is_dask:
            # As a task's result, unlike scattered data, the scheduler can restore it when workers die.
            self._shared = executor.submit(pickle.loads, pickle.dumps(models), key=f"models-{uuid.uuid4()}")
        elif isinstance(executor, ProcessPoolExecutor):
            folder = tempfile.TemporaryDirectory()
            weakref.finalize(self, folder.cleanup)
            self._shared = Path(folder.name, "models")
            self._shared.write_bytes(pickle.dumps(models))

    def run(self, tasks: Sequence[Task], small: bool = False) -> Iterator[tuple[int, Any]]:
        """Yield each task's position and result as it ends. `small` tasks travel in batches."""
        local = self._executor is None or isinstance(self._executor, ThreadPoolExecutor)
        workers = max(1, sum(self._executor.nthreads().values())) if self._is_dask else _local_cores()
        size = max(1, min(16, len(tasks) // (_BATCHES_PER_WORKER * workers))) if small else 1
        with one_blas_thread():
            if self._executor is None and (len(tasks) < 2 or workers == 1):
                yield from ((at, _run_batch(self._models, [task])[0]) for at, task in enumerate(tasks))
                return
            executor = self._executor or ThreadPoolExecutor(workers)
            options, finished = self._protocol()
            run = _run_batch if local else _run_remotely
            futures: dict[Any, int] = {}
            try:
                for at in range(0, len(tasks), size):
                    futures[executor.submit(run, self._shared, tasks[at : at + size], **options)] = at
                for future in finished(futures):
                    yield from enumerate(future.result(), futures.pop(future))
            finally:
                for future in futures:
                    future.cancel()
                if executor is not self._executor:
                    executor.shutdown(wait=False)

    def _protocol(self) -> tuple[dict[str, Any], Callable[[Any], Iterator[Any]]]:
        if not self._is_dask:
            return {}, as_completed
        import distributed

        return {"pure": False}, lambda futures: distributed.as_completed(list(futures))
