"""Reading the small text files that hold knowledge and candidate sets."""

from pathlib import Path

from bayescausal.errors import GraphError


def read_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GraphError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise GraphError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
