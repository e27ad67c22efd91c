"""Immutable files by key, in a folder or an object store."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from obstore.exceptions import BaseError as StoreError
from obstore.store import LocalStore, S3Store

from service.errors import NO_ROOM, DamagedStorage, Unavailable, storage_full

_OWNER_KEY = "catalog-id"
# Far fewer round trips to a bucket, where a Parquet file has many small columns.
_READ_AHEAD_BYTES = 2**20


class Blobs:
    def __init__(self, store: LocalStore | S3Store) -> None:
        self._store = store
        self._folder = store.prefix if isinstance(store, LocalStore) else None

    def put(self, key: str, data: bytes) -> None:
        """The blob appears whole or not at all, and is durable on return."""
        with _translated(key):
            self._store.put(key, data, use_multipart=False)
            if self._folder is not None:
                # obstore renames into place but doesn't sync the file or its new folders.
                for path in (Path(key), *Path(key).parents):
                    _sync(self._folder / path)

    def get(self, key: str) -> bytes:
        with _translated(key):
            return self._store.get(key).bytes().to_bytes()

    def open(self, key: str) -> BinaryIO:
        """A seekable file that fetches only the ranges that are read."""
        with _translated(key):
            if isinstance(self._store, S3Store):
                return io.BufferedReader(_RangeReader(self._store, key), _READ_AHEAD_BYTES)
            return Path(self._store.prefix or "", key).open("rb")

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with _translated(key), suppress(FileNotFoundError):
                if self._folder is None:
                    self._store.delete(key)
                else:
                    (self._folder / key).unlink()
        if self._folder is not None:
            for folder in {(self._folder / key).parent for key in keys}:
                # Fails, as it should, unless the folder is now empty.
                with suppress(OSError):
                    folder.rmdir()

    def delete_under(self, prefix: str, sparing: str | None = None) -> None:
        with _translated(prefix):
            keys = [entry["path"] for entry in self._store.list(prefix).collect()]
        self.delete([key for key in keys if key != sparing])

    def written_before(self, prefix: str, cutoff: datetime) -> Iterator[str]:
        with _translated(prefix):
            if self._folder is None:
                for entries in self._store.list(prefix):
                    yield from (one["path"] for one in entries if one["last_modified"] < cutoff)
                return
            # obstore's own listing hides the half-written files that a crash leaves.
            for path in (self._folder / prefix).glob("*/*"):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < cutoff.timestamp():
                        yield path.relative_to(self._folder).as_posix()

    def owner(self) -> str | None:
        """The id of the installation whose catalog lists these blobs."""
        with suppress(DamagedStorage):
            return self.get(_OWNER_KEY).decode().strip()
        return None

    def set_owner(self, installation_id: str) -> None:
        self.put(_OWNER_KEY, installation_id.encode())

    def ping(self) -> None:
        if self.owner() is None or not (self._folder is None or os.access(self._folder, os.W_OK)):
            raise Unavailable("storage_unavailable", "The blob store is missing or read-only.")


class _RangeReader(io.RawIOBase):
    """obstore's own reader drops its buffer at each seek, which Parquet makes for each column."""

    def __init__(self, store: S3Store, key: str) -> None:
        self._store, self._key = store, key
        self._size = store.head(key)["size"]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        length = min(len(buffer), self._size - self._position)
        if length <= 0:
            return 0
        with _translated(self._key):
            data = self._store.get_range(self._key, start=self._position, length=length)
        buffer[:length] = memoryview(data)
        self._position += length
        return length


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _translated(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedStorage(
            "file_missing", f"The stored file {key} is gone. Restore it from a backup."
        ) from error
    except (StoreError, OSError) as error:
        # obstore passes on the system's message, but not its number.
        if any(os.strerror(number) in str(error) for number in NO_ROOM):
            raise storage_full() from error
        raise Unavailable(
            "storage_unavailable",
            "The blob store is unreachable or read-only. The server's log has the cause.",
        ) from error
