"""Writing a file whole or not at all."""

import os
from pathlib import Path

from fitter.errors import FitterError


def write_file(path: str | os.PathLike[str], content: bytes, *, replace: bool = False) -> Path:
    """Write `content` atomically. An existing file is kept unless `replace` is set."""
    target = Path(path)
    if target.exists() and not replace:
        raise FitterError(f"{target} exists. Choose another name, or replace it with --force.")
    if target.exists() and not target.is_file():
        raise FitterError(f"{target} is not a regular file. Give the name of a file to write.")
    draft = target.parent / f".fitter-{os.urandom(6).hex()}.tmp"
    try:
        try:
            draft.write_bytes(content)
            draft.replace(target.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FitterError(
            f"Cannot write {target}: {error.strerror}. Check the folder and the free space."
        ) from error
    return target
