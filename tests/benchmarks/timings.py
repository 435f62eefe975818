"""Time and peak memory of every verb, query and output, beside the peers, as a Markdown table. Needs Linux.

    python tests/benchmarks/timings.py                       # every case, on small inputs
    python tests/benchmarks/timings.py --set large 'query/*'
    python tests/benchmarks/timings.py --set growth
    uv run --with lingam==1.12.2 python tests/benchmarks/timings.py 'discover*' 'peer/*'

Each case has its own process. Seconds leave out its set-up, such as the posterior that a query needs, while the peak
memory and the caps include it. API cases are forked with the engine loaded, so their memory leaves out the shared
libraries' untouched pages. A command is measured as a whole process.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from timing_cases import CASES, GROWTH, LIMITS, ONLY_BY_NAME, USUAL, Size

import bayescausal as bc

SIZES = {"small": Size(), "large": Size(rows=10_000, variables=20, draws=1_000_000, candidates=300)}
SECONDS = {"small": 60, "large": 600, "growth": 600, "limits": 1200}
FORKS = multiprocessing.get_context("forkserver")


class Result(NamedTuple):
    note: str = ""
    seconds: float | None = None
    cpu_seconds: float | None = None
    megabytes: float | None = None


def cpu_seconds():
    return sum(os.times()[:4])


def serve(name, size, options, pipe):
    """In the case's own process: send its result, or the command that it has prepared."""
    os.setsid()
    os.chdir(options.folder)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    cap_memory(options)
    try:
        work = (LIMITS[name][0] if options.set == "limits" else CASES[name])(size)
        pipe.send(measure(work, name.startswith("past/")) if callable(work) else work)
    except Exception as error:
        pipe.send(Result(f"failed: {type(error).__name__}: {error}"))


def cap_memory(options, process=0):
    resource.prlimit(process, resource.RLIMIT_DATA, (int(options.gigabytes * 2**30),) * 2)


def measure(work, past_limit):
    note, start, cpu = "failed: not refused" * past_limit, time.perf_counter(), cpu_seconds()
    try:
        work()
    except bc.LimitError:
        if not past_limit:
            raise
        note = "refused"
    peak = max(resource.getrusage(whose).ru_maxrss for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Result(note, time.perf_counter() - start, cpu_seconds() - cpu, peak / 1024)


def measure_command(words, options):
    """Started from this small process, because a command's peak memory starts at its parent's."""
    start = time.perf_counter()
    with subprocess.Popen(words, cwd=options.folder, stdout=subprocess.DEVNULL) as process:
        cap_memory(options, process.pid)
        timer = threading.Timer(options.seconds, process.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
    if (seconds := time.perf_counter() - start) >= options.seconds:
        return Result(f"over {options.seconds:g} s")
    if status:
        return Result(f"failed: exit code {os.waitstatus_to_exitcode(status)}")
    return Result("", seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run(name, size, options):
    if name.startswith("peer/lingam") and not find_spec("lingam"):
        return Result("lingam is not installed")
    receiving, sending = FORKS.Pipe(duplex=False)
    process = FORKS.Process(target=serve, args=(name, replace(size, seed=options.seed), options, sending))
    process.start()
    sending.close()
    try:
        found = receiving.recv() if receiving.poll(options.seconds) else Result(f"over {options.seconds:g} s")
    except EOFError:
        found = Result("failed: the process died")
    finally:
        process.kill()
        with suppress(ProcessLookupError):  # and any workers that it started
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
    return found if isinstance(found, Result) else measure_command(found, options)


def jobs_of(chosen):
    """(label, case, sizes) for each row of the table."""
    if chosen == "limits":
        return [(name, name, [size]) for name, (_, size) in LIMITS.items()]
    if chosen == "growth":
        return [
            (f"{axis}/{name}", name, [USUAL, replace(USUAL, **{axis: 10 * getattr(USUAL, axis)})])
            for axis, names in GROWTH.items()
            for name in names
        ]
    return [(name, name, [SIZES[chosen]]) for name in CASES]


def figure(value, places):
    return "" if value is None else f"{value:,.{places}f}"


def cells(results):
    notes = "; ".join(" ".join(result.note.split()).replace("|", "/") for result in results if result.note)
    figures = [
        " → ".join(figure(getattr(result, field), places) for result in results)
        for field, places in (("seconds", 2), ("cpu_seconds", 2), ("megabytes", 0))
    ]
    first, last = results[0].seconds, results[-1].seconds
    return [*figures, notes or (f"{last / first:.1f} times as long" if len(results) > 1 else "")]


def show(*row):
    print("|", " | ".join(row), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="cases, or patterns such as 'plot/*'")
    parser.add_argument("--set", choices=SECONDS, default="small")
    parser.add_argument("--list", action="store_true", help="name the set's cases")
    parser.add_argument("--seconds", type=float, help=f"the cap on each case; by default {SECONDS}")
    parser.add_argument("--gigabytes", type=float, default=8, help="the cap on each case's memory")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    options = parser.parse_args()
    options.seconds = options.seconds or SECONDS[options.set]
    jobs = jobs_of(options.set)
    if options.list:
        print(*(label for label, *_ in jobs), sep="\n")
        return 0
    for pattern in options.names:
        if not any(fnmatchcase(label, pattern) for label, *_ in jobs):
            parser.error(f"no case matches {pattern!r}; --list names them")

    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.getenv("PYTHONPATH")])])
    # Any compiling happens apart, or its memory would count in every case.
    subprocess.run([sys.executable, "-m", "timing_warm_up"], check=True)
    FORKS.set_forkserver_preload(["timing_warm_up"])
    base = SIZES.get(options.set, USUAL if options.set == "growth" else "Stated limits")
    print(f"{base}, on {len(os.sched_getaffinity(0))} cores\n")
    show("case", "seconds", "CPU seconds", "peak MB", "note")
    show("---", "---:", "---:", "---:", "---")
    known = {}
    with tempfile.TemporaryDirectory() as options.folder:
        for label, name, sizes in jobs:
            wanted = any(fnmatchcase(label, pattern) for pattern in options.names or ["*"])
            if wanted and (label not in ONLY_BY_NAME or label in options.names):
                known |= {(name, size): run(name, size, options) for size in sizes if (name, size) not in known}
                show(label, *cells([known[name, size] for size in sizes]))
    return int(any(result.note.startswith("failed") for result in known.values()))


if __name__ == "__main__":
    sys.exit(main())
