"""Writing a file that is too large for memory, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitter.errors import FitterError


@contextmanager
def drafted(target: Path, *, replace: bool) -> Iterator[Path]:
    """Yield an empty file that becomes `target` if the block ends well."""
    if target.exists() and not target.is_file():
        raise FitterError(f"{target} is not a regular file. Give the name of a file to write.")
    if target.exists() and not replace:
        raise FitterError(f"{target} exists. Choose another name, or replace it with --force.")
    draft = target.resolve().with_name(f".fitter-{os.urandom(6).hex()}.tmp")
    try:
        try:
            draft.touch()
            yield draft
            draft.replace(target.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FitterError(
            f"Cannot write {target}: {error.strerror}. Check the folder and the free space."
        ) from error
