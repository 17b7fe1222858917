"""The oracle's eyes: every file and link below a folder, whatever its name or size."""

import hashlib
import os
import re
import stat
from typing import NamedTuple

MARK = re.compile(r"\b(?:base|user|agy|check)-\d+\b")


class File(NamedTuple):
    digest: str
    marks: frozenset
    kind: str  # "file", "program" or "link"


def marks_in(text):
    return frozenset(MARK.findall(text))


def of_the_job(marks):
    return {mark for mark in marks if mark.startswith(("agy", "check"))}


def marks_of(file):
    return file.marks if file else frozenset()


def scan(top):
    """By absolute path, with forward slashes."""
    found, pending = {}, [top.as_posix()]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:  # A live run's folder may go, and a layer's work folder is closed to its owner.
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")
            elif file := _read(entry):
                found[f"{folder}/{entry.name}"] = file
    return found


def differences(before, after):
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def _read(entry):
    try:
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISLNK(mode):
            return File(os.readlink(entry), frozenset(), "link")
        if not stat.S_ISREG(mode):
            return None
        with open(entry, "rb", buffering=0) as file:
            content = file.read()
    except OSError:
        return None
    kind = "program" if mode & stat.S_IXUSR else "file"
    return File(hashlib.sha256(content).hexdigest(), marks_in(content.decode("latin-1")), kind)
