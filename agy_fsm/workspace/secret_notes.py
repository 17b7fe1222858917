"""The secrets in saved changes: which files are withheld, how the patch is shown, and what a later command recalls.

The note says where in the saved bytes a secret lies, and never what it is. So it adds no copy and no digest of one, and
what it points to goes when those bytes do.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..files import write_private
from ..masking.contents import text_of
from ..masking.known import known
from ..masking.patches import holds_secret, mask_patch, searchable
from ..masking.secret_files import is_secret_file, is_template
from .changes import Changes, FileChange, patch_file
from .object_ids import object_id
from .secret_search import LARGEST_SECRET_FILE, content_of, is_installed, learn_values
from .versions import Vault, Version

NOTE = "secrets.json"
_MERE_SETTING = r"""#.*|(?:export )?[\w.-]+=["']?[\w.:/@+=-]*["']?"""


def masked_patch_file(folder: Path) -> Path:
    """It is there only if the patch holds a secret."""
    return folder / "masked.patch"


def with_copies_withheld(changes: Changes, vault: Vault) -> list[FileChange]:
    """Marks the changed files that are copies of a secret file."""
    secret_files = [lines for lines in map(_lines, known().files) if lines]
    return [
        file._replace(withheld=bool(secret_files) and _is_copy(file, secret_files, vault)) for file in changes.files
    ]


def take_note(folder: Path, changes: Changes) -> None:
    """Call it once the changes and their patch are saved."""
    vault, patch = Vault(folder), _read(patch_file(folder))
    kept = {version.kept for version in changes.versions() if version.kept}
    places, copies = [], []
    for name in (
        ("changes.json", *(f"vault/{name}" for name in sorted(kept))) if known().values or known().files else ()
    ):
        text = searchable(data := _read(folder / name))
        places += [(name, at, len(value)) for value in known().values if (at := text.find(value)) >= 0]
        pieces = {text[start:end]: start for start, end in known().pieces.spans(text)}
        places += [(name, at, len(piece)) for piece, at in pieces.items()]
        copies += [name] if data in known().files else []
    masked = shown_patch(patch, folder)
    paths = [file.path for file in changes.files if file.withheld or (masked != patch and is_secret(file, vault))]
    for stale in (folder / NOTE, masked_patch_file(folder)):
        stale.unlink(missing_ok=True)
    if masked != patch:
        write_private(masked_patch_file(folder), masked)
    if places or copies or paths or masked != patch:
        # The salt goes into the digest of the folder, against which a guess could otherwise be tried.
        note = {"salt": os.urandom(16).hex(), "paths": paths, "places": places, "copies": copies}
        write_private(folder / NOTE, json.dumps(note))


def paths_with_secrets(folder: Path) -> list[str]:
    return list(json.loads(_read(folder / NOTE) or "{}").get("paths", ()))


def recall(folder: Path, workspace: Path) -> None:
    """Learns again what was secret when these changes were saved, as far as they still hold it."""
    with suppress(OSError, ValueError, TypeError, KeyError):  # Damage is found by the digests.
        note = json.loads(_read(folder / NOTE) or "{}")
        text = cache(lambda name: searchable(_read(folder / name)))
        values = [text(name)[at : at + length] for name, at, length in note.get("places", ())]
        known().learn(values, [_read(folder / name) for name in note.get("copies", ())])
        if changes := Changes.load(folder):
            learn_kept(((file.path, file.before) for file in changes.ignored), Vault(folder))
            for path in filter(is_secret_file, changes.no_longer_ignored):
                _learn_file(path, content_of(file := changes.root(workspace) / path))
                known().look_again(once_ignored=[file])


def shown_patch(patch: bytes, folder: Path) -> bytes:
    """The patch, masked. The folder's vault has the whole of its files."""

    @cache
    def by_id(length: int) -> dict[str, Path]:
        return {object_id(file.read_bytes()).hex()[:length]: file for file in (folder / "vault").glob("*")}

    return mask_patch(patch, lambda name: file.read_bytes() if (file := by_id(len(name)).get(name)) else None)


def is_secret(file: FileChange, vault: Vault) -> bool:
    """Whether its name or either side of it holds a secret."""
    return any(map(holds_secret, (os.fsencode(file.path), _data(file.before, vault), _data(file.after, vault))))


def learn_kept(ignored: Iterable[tuple[str, Version | None]], vault: Vault) -> None:
    """From the copies of ignored files, by their paths."""
    for path, version in ignored:
        if (
            is_secret_file(path)
            and not is_installed(path)
            and len(data := _data(version, vault)) <= LARGEST_SECRET_FILE
        ):
            _learn_file(path, data)


def _learn_file(path: str, data: bytes) -> None:
    known().learn(files=[data])
    learn_values(known(), path, data)


def _is_copy(file: FileChange, secret_files: Sequence[set[str]], vault: Vault) -> bool:
    """Each side of it is nothing, or a secret file with a few more settings. So no line of code is ever withheld."""
    sides = [data for side in (file.before, file.after) if (data := _data(side, vault))]
    if is_template(file.path) or not sides or max(map(len, sides)) > 4 * max(map(len, known().files)):
        return False
    return all(any(_is_mostly(lines, secret) for secret in secret_files) for lines in map(_lines, sides))


def _is_mostly(lines: set[str], secret: set[str]) -> bool:
    if not secret <= lines:
        return False
    added = lines - secret
    is_small = 2 * sum(map(len, added)) <= sum(map(len, secret))
    return is_small and all(re.fullmatch(_MERE_SETTING, line) for line in added)


def _lines(data: bytes) -> set[str]:
    return {line.strip() for line in text_of(data).splitlines()} - {""}


def _data(version: Version | None, vault: Vault) -> bytes:
    with suppress(FileNotFoundError):  # `discard` removes them.
        if version and version.kept and (content := vault.content(version)):
            return content.data
    return b""


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
