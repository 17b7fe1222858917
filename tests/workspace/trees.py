"""Reading a folder whole, and comparing it around an edit."""

import os
import stat

from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing.comparison import compare
from agy_fsm.workspace.comparing.snapshot import snapshot


def contents(folder):
    """Each file's and link's mode and bytes, outside .git."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in (*folders, *names)):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[os.path.relpath(path, folder)] = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = mode, file.read()
    return found


class Watched:
    def __init__(self, workspace, store):
        self.workspace, self.store = workspace, store
        snapshot(workspace, store)

    @property
    def found(self):
        return compare(self.store)

    @property
    def changes(self):
        return {file.path: file.lost or file.kind for file in compare(self.store).files}

    @property
    def patch(self):
        compare(self.store)
        return patch_file(self.store).read_bytes()

    @property
    def changed_lines(self):
        return [
            line for line in self.patch.split(b"\n") if line[:1] in (b"+", b"-") and line[:3] not in (b"+++", b"---")
        ]
