"""The progress bar, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from bayescausal.inference.scorer import Progress


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    """A search adds work as it goes, so the bar's total grows."""
    if not shown:
        yield lambda added, ended: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.TextColumn("Weighing"), progress.BarColumn()
    counts = progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, *counts, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=0)

        def report(added: int, ended: int) -> None:
            bar.update(task, total=(bar.tasks[0].total or 0) + added, advance=ended)

        yield report


@contextmanager
def compile_notice(say: Callable[[str], object]) -> Iterator[None]:
    """Say so, once, if any of our kernels has to be compiled rather than loaded."""

    class Listener(event.Listener):
        said = False

        def on_start(self, started: event.Event) -> None:
            if not self.said and started.data["dispatcher"].py_func.__module__.startswith("bayescausal"):
                self.said = True
                say("Compiling the engine for this machine. This takes under a minute, and happens only once.")

        def on_end(self, ended: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
