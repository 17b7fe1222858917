"""Saving changes with their patch. Git computes it, between two commits that hold nothing but the changed files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..files import clear, make_folder, write_private
from .changes import Changes, FileChange, patch_file
from .git import git_in, make_git_dir, names
from .secret_notes import take_note, with_copies_withheld
from .versions import Vault, Version, git_mode

# Git would start another process to unpack a few objects.
_IMPORT = ("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force")
_DIFF = ("-c", f"core.attributesFile={os.devnull}", "diff-tree", "-r", "before", "after")


def save_with_patch(folder: Path, changes: Changes, sources: Sequence[Path] = (), lead: str = "") -> Changes:
    """Makes `folder` hold the changes, their patch and their bytes, and returns them with their lines counted.

    Bytes that the folder's vault lacks come from the vaults of `sources`. `lead` goes before each path in the patch.
    Raises OSError or `Uncomparable`, and then leaves no patch.
    """
    vault = Vault(make_folder(folder))
    kept = {version.kept for version in changes.versions() if version.kept}
    vault.fetch(kept, [Vault(source) for source in sources])
    patch_file(folder).unlink(missing_ok=True)
    try:
        changes = replace(changes, files=_write_patch(folder, with_copies_withheld(changes, vault), lead))
        changes.save(folder)
        take_note(folder, changes)
    except BaseException:
        patch_file(folder).unlink(missing_ok=True)
        raise
    with suppress(OSError):  # The result stands, even if spare copies stay.
        vault.retain(kept)
    return changes


def _write_patch(folder: Path, files: list[FileChange], lead: str) -> list[FileChange]:
    files = [file._replace(added=None, removed=None) for file in files]
    shown = {lead + file.path: file for file in files if not file.lost and not file.withheld}
    if not shown:
        return files
    vault, git_dir = Vault(folder), folder / f"patch-{os.urandom(4).hex()}"
    before = _commit("before", {path: file.before for path, file in shown.items()}, vault)
    after = _commit("after", {path: file.after for path, file in shown.items()}, vault)
    try:
        make_git_dir(git_dir)
        git_in(git_dir, *_IMPORT, cwd=git_dir, stdin=b"".join([*before, *after]))
        write_private(patch_file(folder), git_in(git_dir, *_DIFF, "--patch", "--binary", "-M", cwd=git_dir))
        rows = names(git_in(git_dir, *_DIFF, "--numstat", "-z", cwd=git_dir))
    finally:
        clear(git_dir)
    counted = {}
    for row in rows:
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
