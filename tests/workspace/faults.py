"""Makes something happen at the nth file operation, as SQLite's tests do."""

import builtins
import errno
import io
import itertools
import os
import stat
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

from agy_fsm.workspace.writing import renames

CHANGING = ("open", "rename", "replace", "link", "symlink", "unlink", "mkdir", "rmdir", "chmod", "chown", "fsync")


class Death(BaseException):
    """Raised by this operation and every later one, so that no handler can change a file: a SIGKILL in all but name."""


@contextmanager
def before_each_operation(hook):
    """Calls `hook(number)` before each operation that opens or changes a file, except for the hook's own."""
    numbers, inside = itertools.count(), []

    def watched(real):
        def operation(*arguments, **options):
            if not inside:
                inside.append(True)
                try:
                    hook(next(numbers))
                finally:
                    inside.clear()
            return real(*arguments, **options)

        return operation

    targets = [(os, name) for name in CHANGING if hasattr(os, name)]
    with ExitStack() as patches:
        for module, name in [*targets, (io, "open"), (builtins, "open"), (renames, "_rename_with")]:
            patches.enter_context(mock.patch.object(module, name, watched(getattr(module, name))))
        yield


def show_links_as_junctions(monkeypatch):
    """From now on a link to a folder looks as a junction does on Windows: a tagged folder, which `realpath` follows."""
    lstat, realpath = os.lstat, os.path.realpath

    def tagged(path, **options):
        status = lstat(path, **options)
        if not (stat.S_ISLNK(status.st_mode) and os.path.isdir(path)):
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | {"st_mode": stat.S_IFDIR | 0o777, "st_reparse_tag": 0xA0000003})

    def followed(path, **options):
        with mock.patch.object(os, "lstat", lstat):
            return realpath(path, **options)

    monkeypatch.setattr(os, "lstat", tagged)
    monkeypatch.setattr(os.path, "realpath", followed)


def full_disk():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


# For each fault, what operation `number` raises when the fault is at `at`.
FAULTS = {
    "one error": lambda number, at: number == at and full_disk(),
    "errors from then on": lambda number, at: number >= at and full_disk(),
    "Ctrl-C": lambda number, at: number == at and KeyboardInterrupt(),
    "death": lambda number, at: number >= at and Death(),
}
