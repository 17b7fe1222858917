"""Changing many files so that either all change or none does."""

import os
import stat
import tempfile
from collections.abc import Container, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ..files import is_linkless
from .versions import Content, parents, status_of


def write_all(target: Path, contents: Mapping[str, Content | None], keep_folders: Container[str]) -> None:
    """Every byte is written beforehand. The rest is renames, which are reversed if one fails."""
    if not contents:
        return
    with tempfile.TemporaryDirectory(prefix=".agy-fsm-", dir=target) as name, ExitStack() as rollback:
        scratch = Path(name)
        drafts = {path: _draft(scratch / f"new-{n}", new) for n, (path, new) in enumerate(contents.items()) if new}
        for number, path in enumerate(contents):
            if status_of(target, path):
                _move(target / path, scratch / f"old-{number}", rollback)
        for path, draft in drafts.items():
            for parent in reversed(list(parents(path))):
                if not (target / parent).is_dir():
                    (target / parent).mkdir()
                    rollback.callback(os.rmdir, target / parent)
            if (target / path).is_dir():  # The plan has made sure that no file is left in it.
                _move(target / path, draft.with_suffix(".folder"), rollback)
            _move(draft, target / path, rollback)
        rollback.pop_all()
    for path in contents.keys() - drafts.keys():
        _tidy(target, path, keep_folders)


def _draft(file: Path, content: Content) -> Path:
    if stat.S_ISLNK(content.mode):
        file.symlink_to(os.fsdecode(content.data))
    else:
        file.write_bytes(content.data)
        file.chmod(stat.S_IMODE(content.mode))
    return file


def _move(source: Path, destination: Path, rollback: ExitStack) -> None:
    os.rename(source, destination)
    rollback.callback(os.rename, destination, source)


def _tidy(target: Path, removed: str, keep_folders: Container[str]) -> None:
    """Removes the folders that only the removed file needed, and brings back one that it had replaced."""
    if not is_linkless((target / removed).parent):
        return  # A link now stands for one of its folders.
    with suppress(OSError):
        if removed in keep_folders:
            (target / removed).mkdir()
        for parent in parents(removed):
            if parent in keep_folders:
                break
            (target / parent).rmdir()
