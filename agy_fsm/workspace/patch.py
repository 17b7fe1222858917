"""The patch. Git computes it, between two commits that hold nothing but the changed files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..files import write_private
from .changes import FileChange, patch_file
from .git import git_in, make_git_dir, names
from .versions import Vault, Version, git_mode

_DIFF = ("-c", f"core.attributesFile={os.devnull}", "diff-tree", "-r", "before", "after")


def write_patch(store: Path, files: list[FileChange], prefix: Sequence[str]) -> list[FileChange]:
    """Returns the files with their line counts. `prefix` leads from the repository's root, as git expects."""
    shown = {"/".join([*prefix, file.path]): file for file in files if not file.lost}
    if not shown:
        return files
    vault, git_dir = Vault(store), make_git_dir(store / "views" / "patch")
    before = _commit("before", {path: file.before for path, file in shown.items()}, vault)
    after = _commit("after", {path: file.after for path, file in shown.items()}, vault)
    git_in(git_dir, "fast-import", "--quiet", "--force", cwd=git_dir, stdin=b"".join([*before, *after]))
    write_private(patch_file(store), git_in(git_dir, *_DIFF, "--patch", "--binary", "-M", cwd=git_dir))
    counted = {}
    for row in names(git_in(git_dir, *_DIFF, "--numstat", "-z", cwd=git_dir)):
        added, removed, path = row.split("\t", 2)
        if added != "-":
            counted[shown[path].path] = shown[path]._replace(added=int(added), removed=int(removed))
    return [counted.get(file.path, file) for file in files]


def _commit(branch: str, versions: dict[str, Version | None], vault: Vault) -> Iterator[bytes]:
    yield f"commit refs/heads/{branch}\ncommitter agy-fsm <> 0 +0000\ndata 0\n".encode()
    for path, version in versions.items():
        if content := vault.content(version):
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
            yield f'M {git_mode(content.mode)} inline "{quoted}"\ndata {len(content.data)}\n'.encode()
            yield content.data + b"\n"
