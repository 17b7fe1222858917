"""Making one file's change on top of later edits to that file."""

import re
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from ...files import make_folder, open_private
from ..git import git
from ..versions import Content
from .replace import same

MARKED = "it has conflict markers"
_LINE_END = re.compile(rb"\r?\n")
_BINARY_PROBE = 8000  # Git takes a file for binary if there is a NUL among this many first bytes.


class Merged(NamedTuple):
    content: Content | None
    conflict: str = ""  # what happened, if the two could not be joined cleanly


def three_way(now: Content | None, old: Content | None, new: Content | None, scratch: Path) -> Merged:
    """Joins the change from `old` to `new` with the one from `old` to `now`. A conflict ends as it does in git.

    `scratch` is a folder for git's inputs. It is made and removed here.
    """
    if same(now, new):
        return Merged(now)
    if now and old and (end := _new_line_end(now, old)):
        old, new = _ending_in(end, old), new and _ending_in(end, new)
    elif now and old and new and now.data != old.data and (end := _new_line_end(new, old)):
        old, now = _ending_in(end, old), _ending_in(end, now)
    if now is None or new is None:
        if same(now, old):
            return Merged(new)
        if now is None:
            return Merged(new, "it was deleted here but changed by the run, so it is back with the run's content")
        return Merged(now, "it was changed here but deleted by the run, so it was left as it is")
    if any(stat.S_ISLNK(content.mode) for content in (now, old, new) if content):
        return Merged(new) if same(now, old) else Merged(now, "a link cannot be merged, so it was left as it is")
    flipped = stat.S_IMODE(old.mode ^ new.mode) if old else 0
    mode = now.mode & ~flipped | new.mode & flipped  # A later change of other permissions stays.
    if old and now.data == old.data:
        return Merged(Content(mode, new.data))
    if old and new.data in (old.data, now.data):
        return Merged(Content(mode, now.data))
    if not all(_is_text(content) for content in (now, old, new) if content):
        return Merged(now, "a binary file cannot be merged, so it was left as it is")
    text, is_clean = _merge_lines(now.data, old.data if old else b"", new.data, scratch)
    if not is_clean:
        return Merged(Content(mode, text), MARKED)
    return Merged(Content(mode, text), "" if old else "it was added both here and by the run")


def has_markers(content: Content | None) -> bool:
    return content is not None and b"<<<<<<< workspace" in content.data and b">>>>>>> agy" in content.data


def _new_line_end(later: Content, old: Content) -> bytes:
    """The one to which the whole text has been converted since, as git does on Windows. Empty if it has not."""
    ends, former = (set(_LINE_END.findall(content.data)) for content in (later, old))
    return ends.pop() if len(ends) == 1 and former - ends and _is_text(later) and _is_text(old) else b""


def _ending_in(end: bytes, content: Content) -> Content:
    return content._replace(data=_LINE_END.sub(end, content.data)) if _is_text(content) else content


def _is_text(content: Content) -> bool:
    return stat.S_ISREG(content.mode) and b"\0" not in content.data[:_BINARY_PROBE]


def _merge_lines(now: bytes, old: bytes, new: bytes, scratch: Path) -> tuple[bytes, bool]:
    inputs = {"workspace": now, "base": old, "agy": new}  # The names label the conflict markers.
    try:
        for name, data in inputs.items():
            with open_private(make_folder(scratch) / name, "wb") as file:
                file.write(data)
        done = git("merge-file", "--stdout", *inputs, cwd=scratch, accept=range(128))  # the number of conflicts
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return done.stdout, done.returncode == 0
