"""Reading a folder whole, and comparing it around an edit."""

import os
import stat
from functools import cached_property

from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing.comparison import changes_since
from agy_fsm.workspace.comparing.snapshot import snapshot
from agy_fsm.workspace.patch import save_with_patch


def contents(folder):
    """Each file's and link's mode and bytes, outside .git."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in (*folders, *names)):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[os.path.relpath(path, folder).replace(os.sep, "/")] = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder).replace(os.sep, "/")] = mode, file.read()
    return found


class Watched:
    """As in a live run, the changes are saved beside the snapshot: `store` has them, their patch and their bytes."""

    def __init__(self, workspace, store, **options):
        self.workspace, self.store, self.snapshot = workspace, store, store.with_name(f"{store.name}-snapshot")
        snapshot(workspace, self.snapshot, **options)

    def compare(self, **options):
        self.found = save_with_patch(self.store, changes_since(self.snapshot, **options), [self.snapshot])
        return self.found

    @cached_property
    def found(self):
        return self.compare()

    @property
    def changes(self):
        return {file.path: file.lost or file.kind for file in self.found.files}

    @property
    def patch(self):
        assert self.found.files
        return patch_file(self.store).read_bytes()

    @property
    def changed_lines(self):
        return [
            line for line in self.patch.split(b"\n") if line[:1] in (b"+", b"-") and line[:3] not in (b"+++", b"---")
        ]
