"""Files that clients have sent. Each is `<id>/<its name>`, as a name may state the load."""

import asyncio
import os
import re
import secrets
import shutil
import time
from collections.abc import AsyncIterable, Container
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from fitter.errors import DataError, NotFoundError, StoreError
from fitter.service.limits import BusyError, Limits, megabytes

_LONGEST_NAME = 250  # Bytes.
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f]")
# Windows takes these names for devices, with any ending, and drops a name's last dots.
_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", re.IGNORECASE)
_DRAFT = ".part"
_WRITTEN_AT_ONCE = 1 << 20  # Bytes. Each write is a trip to a thread and back.


class Upload(BaseModel):
    id: str
    name: str
    bytes: int
    created: datetime


class Uploads:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self._limits = folder, limits
        folder.mkdir(exist_ok=True)
        for draft in folder.glob(f"*{_DRAFT}"):
            shutil.rmtree(draft)
        found = sorted(map(_described, folder.glob("*/*")), key=lambda upload: upload.created)
        self._known = {upload.id: upload for upload in found}
        self._bytes = sum(upload.bytes for upload in found)  # With those still arriving.

    def newest(self, count: int) -> list[Upload]:
        return list(self._known.values())[::-1][:count]

    def get(self, upload_id: str) -> Upload:
        if upload_id not in self._known:
            raise NotFoundError(f"There is no upload {upload_id!r}. Send the file again.")
        return self._known[upload_id]

    async def add(self, name: str, chunks: AsyncIterable[bytes]) -> Upload:
        """Keep a file. It is on the disk, whole, by the time this returns."""
        name, folder = _bare(name), self._folder / secrets.token_hex(8)
        if len(self._known) >= self._limits.kept_uploads:
            raise _full(f"{self._limits.kept_uploads:,} files")
        draft, size = folder.with_suffix(_DRAFT), 0
        try:
            draft.mkdir()
            with (draft / name).open("xb") as file:
                unwritten = bytearray()
                async for chunk in chunks:
                    size += len(chunk)
                    self._bytes += len(chunk)
                    if self._bytes > self._limits.kept_bytes:
                        raise _full(megabytes(self._limits.kept_bytes))
                    unwritten += chunk
                    if len(unwritten) >= _WRITTEN_AT_ONCE:
                        await asyncio.to_thread(file.write, unwritten)
                        unwritten = bytearray()
                await asyncio.to_thread(_finish, file, unwritten)
            draft.rename(folder)
        except BaseException as error:
            self._bytes -= size
            shutil.rmtree(draft, ignore_errors=True)
            if isinstance(error, OSError):
                raise StoreError(f"The server cannot keep the file: {error.strerror}.") from error
            raise
        self._known[folder.name] = _described(folder / name)
        return self._known[folder.name]

    def delete(self, upload_id: str) -> None:
        self._bytes -= self.get(upload_id).bytes
        del self._known[upload_id]
        shutil.rmtree(self._folder / upload_id, ignore_errors=True)

    def expire(self, needed: Container[str]) -> None:
        """Delete the old files. What was fitted from them is in the store, with its samples."""
        oldest = time.time() - self._limits.kept_days * 86_400
        for upload in list(self._known.values()):
            if upload.created.timestamp() < oldest and upload.id not in needed:
                self.delete(upload.id)


def _finish(file: BinaryIO, rest: bytearray) -> None:
    file.write(rest)
    file.flush()
    os.fsync(file.fileno())


def _bare(name: str) -> str:
    """Return a client's file name without any folder, so that it can lead nowhere."""
    bare = _NOT_IN_A_NAME.sub("_", re.split(r"[/\\]", name)[-1]).strip()
    if bare.strip(". ") in ("", "-") or len(bare.encode()) > _LONGEST_NAME:
        raise DataError(f"Give the file a name of 1 to {_LONGEST_NAME} bytes, such as rig.csv.")
    return _DEVICE.sub("_", bare).rstrip(". ")


def _described(file: Path) -> Upload:
    status = file.stat()
    created = datetime.fromtimestamp(status.st_mtime, UTC)
    return Upload(id=file.parent.name, name=file.name, bytes=status.st_size, created=created)


def _full(limit: str) -> BusyError:
    return BusyError(f"The server keeps at most {limit} of uploads. Delete some, and try again.")
