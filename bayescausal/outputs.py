"""Writing files: check the path before the long work, and never leave half a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bayescausal.errors import InputError

NETCDF = b"\x89HDF\r\n\x1a\n"  # how a saved posterior starts


def check_output(path: str | Path, inputs: Iterable[str | Path] = (), *, starts_with: bytes = b"") -> Path:
    """The path, if it can be written and is none of the inputs.

    A file that is already there may be replaced only if it `starts_with` the bytes that mark the kind being written.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r} is not a path. Give the name of the file to write.")
    target = Path(path).expanduser()
    with _explained(target):
        if target.exists():
            _check_replaceable(target, [Path(each).expanduser() for each in inputs], starts_with)
        elif not target.parent.is_dir():
            raise InputError(f"Cannot write {target}: there is no folder {target.parent}. Create it first.")
        with _beside(target) as trial:
            trial.touch()
    return target


def _check_replaceable(target: Path, inputs: list[Path], starts_with: bytes) -> None:
    if not target.is_file():
        raise InputError(f"Cannot write {target}: it is a folder or a device. Give a file's name.")
    if any(each.exists() and target.samefile(each) for each in inputs):
        raise InputError(f"{target} is an input, and would be overwritten. Choose another name.")
    with target.open("r+b") as existing:
        if (start := existing.read(len(starts_with))) and start != starts_with:
            raise InputError(f"{target} is another kind of file, and would be overwritten. Choose another name.")


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """A temporary path with the same name, which replaces `path` if the block ends without an error."""
    target = Path(path).expanduser()
    with _explained(target), _beside(target) as temporary:
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target.resolve())


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    """A move is atomic only within one file system."""
    with TemporaryDirectory(prefix=".writing-", dir=target.resolve().parent) as folder:
        yield Path(folder) / target.name


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}. Choose another place.") from error
