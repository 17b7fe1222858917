"""Making a copied index speak of the copied files.

Git takes a file for unchanged while its inode, dates and size are those that the index has noted. A copy has new ones,
so git would read every file again, and report some that the original does not. `git update-index --refresh` cannot
mend that without running the repository's filters, so we write the numbers ourselves. See gitformat-index(5).

An entry has two readers. agy's git is told to overlook the change time. Our snapshot heeds it, and so reads each file
whose entry has none. We leave it out wherever the snapshot could not get the file's bytes from git, as behind a filter.
"""

import hashlib
import os
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...files import SLICE, read_small, write_private
from .git_config import Setting

OVERLOOK_CHANGE_TIME = Setting("core.trustctime", "false")
FEW_ENTRIES = 1_000  # so few that the snapshot may as well read them all
_HEADER, _NUMBERS, _WORD = struct.Struct(">4sII"), struct.Struct(">10I"), 0xFFFFFFFF
_SECOND = 10**9
_CLOCK_LAG = 0.02  # Files are dated by a coarser clock than ours.


class _Entry(NamedTuple):
    offset: int
    path: bytes
    blob: bytes


def fit_index(index: Path, algorithm: str, copy: Path, original: Path | None = None) -> None:
    """Readies the index of the working tree `copy` for a turn. `original` is given if it has just come from there."""
    dates, data = index.stat(), bytearray(index.read_bytes())
    hash_size = hashlib.new(algorithm, usedforsecurity=False).digest_size
    try:
        entries = list(_entries(data, hash_size))
    except (ValueError, IndexError, struct.error):
        return  # Git will say what is wrong with it.
    here, there, newest = os.fsencode(copy) + b"/", original and os.fsencode(original) + b"/", 0
    for offset, path, blob in entries:
        with suppress(OSError):
            status = os.lstat(here + path)
            if there and _describes(noted := _NUMBERS.unpack_from(data, offset), os.lstat(there + path)):
                _NUMBERS.pack_into(data, offset, *_renewed(noted, status))
            if len(entries) > FEW_ENTRIES and _blob_id(here + path, status, algorithm) == blob:
                newest = max(newest, status.st_ctime_ns // _SECOND)
                continue
        data[offset : offset + 8] = bytes(8)
    data[-hash_size:] = hashlib.new(algorithm, data[:-hash_size], usedforsecurity=False).digest()
    write_private(index, bytes(data))
    os.utime(index, ns=(dates.st_atime_ns, dates.st_mtime_ns))  # Git distrusts an entry that is as new as the index.
    # Git compares whole seconds. Within this one, it would miss an edit that keeps a file's size and date.
    time.sleep(min(max(newest + 1 + _CLOCK_LAG - time.time(), 0), 1 + _CLOCK_LAG))


def _entries(data: bytearray, hash_size: int) -> Iterator[_Entry]:
    signature, version, count = _HEADER.unpack_from(data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index that we know")
    offset, path = _HEADER.size, b""
    for _ in range(count):
        flags = offset + _NUMBERS.size + hash_size
        start, shared = flags + (4 if data[flags] & 0x40 else 2), b""
        if version == 4:  # A path begins with the one before it, less so many bytes.
            dropped = data[start] & 0x7F
            while data[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | data[start] & 0x7F
            start, shared = start + 1, path[: len(path) - dropped]
        end = data.index(0, start)
        path = shared + data[start:end]
        yield _Entry(offset, path, bytes(data[flags - hash_size : flags]))
        offset = end + 1 if version == 4 else offset + (end - offset + 8) // 8 * 8


def _describes(noted: tuple[int, ...], status: os.stat_result) -> bool:
    """Whether the file is as the index last saw it. Like git, it goes by whole seconds."""
    found = (status.st_ctime_ns // _SECOND, status.st_mtime_ns // _SECOND, status.st_size & _WORD)
    return (noted[0], noted[2], noted[9]) == found


def _renewed(noted: tuple[int, ...], status: os.stat_result) -> list[int]:
    """Copying keeps a file's date and mode. Git for Windows notes no inode."""
    dates = (*divmod(status.st_ctime_ns, _SECOND), *noted[2:4])
    place = (status.st_dev, status.st_ino) if noted[5] else noted[4:6]
    return [number & _WORD for number in (*dates, *place, noted[6], status.st_uid, status.st_gid, status.st_size)]


def _blob_id(file: bytes, status: os.stat_result, algorithm: str) -> bytes | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    digest = hashlib.new(algorithm, b"blob %d\0" % status.st_size, usedforsecurity=False)
    if status.st_size <= SLICE:
        digest.update(read_small(file))
        return digest.digest()
    with open(file, "rb") as source:
        return hashlib.file_digest(source, lambda: digest).digest()
