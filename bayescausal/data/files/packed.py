"""Compressed files."""

import bz2
import gzip
import lzma
import shutil
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from bayescausal.data.cells import quoted
from bayescausal.data.limits import check_file_size
from bayescausal.errors import DataError

_CHUNK_BYTES = 1 << 22


def _open_zstandard(path: Path) -> Any:
    import pyarrow as pa

    return pa.input_stream(path, compression="zstd")


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstandard}


@contextmanager
def unpacked(path: Path, binary_suffixes: Collection[str]) -> Iterator[Path]:
    """The file itself, or a temporary copy of what it packs. Nothing is written until the limits are checked."""
    suffix = path.suffix.lower()
    if {".tar", ".tgz", ".7z", ".rar"} & {suffix, Path(path.stem).suffix.lower()}:
        raise DataError(f"{path} is an archive. Unpack it, and give the path of the table.")
    if suffix != ".zip" and suffix not in _OPENERS:
        yield path
        return
    with _opened(path) as (inner, stream):
        size = lines = 0
        while chunk := stream.read(_CHUNK_BYTES):
            size += len(chunk)
            lines += 0 if inner in binary_suffixes else chunk.count(b"\n")
            check_file_size(size, path, lines)
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"table{inner}")
        with _opened(path) as (_, stream), copy.open("wb") as target:
            shutil.copyfileobj(stream, target, _CHUNK_BYTES)
        yield copy


@contextmanager
def _opened(path: Path) -> Iterator[tuple[str, Any]]:
    """The extension of the packed file, and a stream of its bytes."""
    if (opener := _OPENERS.get(path.suffix.lower())) is not None:
        with opener(path) as stream:
            yield Path(path.stem).suffix.lower(), stream
    else:
        with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive, path)) as stream:
            yield PurePosixPath(stream.name).suffix.lower(), stream


def _only_member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own.
    members = [each for each in archive.infolist() if not each.is_dir() and PurePosixPath(each.filename).name[0] != "."]
    if len(members) != 1:
        names = quoted(member.filename for member in members[:10]) or "no file"
        raise DataError(f"{path} holds {names}. Unpack it, and give the path of the table.")
    check_file_size(members[0].file_size, path)
    return members[0]
