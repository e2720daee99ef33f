"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitter.errors import FitterError

_SQLITE = b"SQLite format 3\0"


def write_file(path: str | os.PathLike[str], content: bytes, *, replace: bool = False) -> Path:
    """Write `content` atomically. An existing file is kept unless `replace` is set."""
    with drafted(path, replace=replace) as draft:
        draft.write_bytes(content)
    return Path(path)


@contextmanager
def drafted(path: str | os.PathLike[str], *, replace: bool) -> Iterator[Path]:
    """Yield an empty file that becomes `path` if the block ends well."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise FitterError(f"{target} is not a regular file. Give the name of a file to write.")
    if target.exists() and not replace:
        raise FitterError(f"{target} exists. Choose another name, or replace it with --force.")
    draft = target.resolve().with_name(f".fitter-{os.urandom(6).hex()}.tmp")
    try:
        try:
            draft.touch()
            yield draft
            if target.exists() and _is_database(target) and not _is_database(draft):
                raise FitterError(f"{target} may be the store itself. Choose another name.")
            draft.replace(target.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FitterError(
            f"Cannot write {target}: {error.strerror}. Check the folder and the free space."
        ) from error


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
