"""Adding changes up. All bytes that the changes name must be in the one vault that is passed along.

A job turned a file from A into B, the user made that B', and the next turn made it C. The job is then not A to C,
which would take in the user's edit. It starts from B' with the job's lines taken out again.
"""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..paths import Spellings, without_twins
from ..workspace.changes import Changes, FileChange, GitChange
from ..workspace.versions import Content, Vault, Version, parents, same
from .lines import without_job


def followed_by(earlier: Changes, later: Changes, vault: Vault) -> Changes:
    """The two as one, without whatever others did in between."""
    earlier, later = rooted_at(earlier, later.prefix), rooted_at(later, earlier.prefix)
    files, lists, later_lists = _every_file(earlier), _lists_of(earlier), _lists_of(later)
    for path, change in _every_file(later).items():
        files[path] = chain(files[path], change, vault) if path in files else change
        if lists.setdefault(path, later_lists[path]) != later_lists[path]:  # Git ignored it in one of the two.
            lists[path] = "ignored" if files[path].lost else "files"
    made_earlier = set(earlier.folders_after) - set(earlier.folders_before)
    around_later = {place for path in files_of(later) for place in (path, *parents(path))}
    return replace(
        _with_files(later, files, lists),
        folders_before=sorted({*earlier.folders_before} | set(later.folders_before) - made_earlier),
        folders_after=sorted({*later.folders_after} | set(earlier.folders_after) - around_later),
        not_looked_at=earlier.not_looked_at | later.not_looked_at,
        git=_chain_git(earlier.git, later.git),
        no_longer_ignored=sorted({*earlier.no_longer_ignored, *later.no_longer_ignored}),
        presumed_others=sorted({*earlier.presumed_others, *later.presumed_others}),
    )


def chain(first: FileChange, second: FileChange, vault: Vault) -> FileChange:
    """Two changes of one file as one, without whatever others did to it in between."""
    start = _start(first, second.before, vault)
    if same(start, second.before):  # Nothing was left of the first.
        return second
    return second._replace(
        before=start,
        late=first.late or second.late,
        respelt=first.respelt or second.respelt,
        by=_joined([first, second]),
    )


def between(seen: Changes, now: Changes) -> Changes:
    """What happened from one comparison to a later one, both against the same snapshot."""
    files = {path: file._replace(before=file.after, after=file.before) for path, file in _every_file(seen).items()}
    for path, file in _every_file(now).items():
        files[path] = file._replace(before=files[path].before) if path in files else file
    git = {_piece(change): change._replace(before=change.after, after=change.before) for change in seen.git}
    for change in now.git:
        reversal = git.get(_piece(change))
        git[_piece(change)] = change._replace(before=reversal.before) if reversal else change
    return replace(
        _with_files(now, files, _lists_of(seen) | _lists_of(now)),
        git=[change for change in git.values() if change.before != change.after],
    )


def brought_up_to_date(changes: Changes, root: Path, vault: Vault) -> Changes:
    """What is left of the changes in the files as they are now, since the user may have edited or undone them."""
    files = files_of(changes)
    for path, now in vault.capture_each(root, files).items():
        if same((file := files[path]).after, now):
            continue
        # Where lines cannot be told apart, the change stays as it was, so that undo names the file as in the way.
        if now is None or file.after is None or same(file.before, now) or _texts(file, now, vault):
            files[path] = file._replace(before=_start(file, now, vault), after=now)
    return with_files(changes, files)


def edits_since(files: Sequence[FileChange], root: Path, vault: Vault) -> list[FileChange]:
    """From each file as the change left it to that file now."""
    now = vault.capture_each(root, [file.path for file in files])
    return [FileChange(file.path, file.after, now[file.path]) for file in files]


def as_spelt_now(changes: Changes, root: Path) -> Changes:
    """Follows the user's renames of case, on a disk that still finds the files under their old names."""
    spelt = Spellings(root).differing(path for path in without_twins(files_of(changes)) if not os.path.isabs(path))

    def followed(files: list[FileChange]) -> list[FileChange]:
        return [file._replace(path=spelt.get(file.path, file.path)) for file in files]

    return replace(changes, files=followed(changes.files), ignored=followed(changes.ignored))


def rooted_at(changes: Changes, prefix: str) -> Changes:
    """The same changes, seen from a root further out, from which `prefix` leads to the workspace."""
    if len(prefix) <= len(changes.prefix):
        return changes
    lead = prefix.removesuffix(changes.prefix)

    def moved(path: str) -> str:
        return path if os.path.isabs(path) else lead + path

    def moved_files(files: list[FileChange]) -> list[FileChange]:
        return [file._replace(path=moved(file.path)) for file in files]

    leading_folders = [lead.rstrip("/"), *parents(lead.rstrip("/"))]
    return Changes(
        files=moved_files(changes.files),
        folders_before=[*leading_folders, *map(moved, changes.folders_before)],
        folders_after=[*leading_folders, *map(moved, changes.folders_after)],
        unseen_writes=[*map(moved, changes.unseen_writes)],
        prefix=prefix,
        ignored=moved_files(changes.ignored),
        unkept=moved_files(changes.unkept),
        git_files=moved_files(changes.git_files),
        git=[
            change._replace(path=change.path and moved(change.path), repository=lead + change.repository)
            for change in changes.git
        ],
        no_longer_ignored=[*map(moved, changes.no_longer_ignored)],
        not_looked_at={moved(path): why for path, why in changes.not_looked_at.items()},
        presumed_others=[*map(moved, changes.presumed_others)],
    )


def files_of(changes: Changes) -> dict[str, FileChange]:
    """Those that can be written."""
    return {file.path: file for file in (*changes.files, *changes.private)}


def with_files(changes: Changes, files: Mapping[str, FileChange]) -> Changes:
    """Puts these in place of the changes' files of the same paths. One that no longer differs is left out."""
    return _with_files(changes, {**{file.path: file for file in changes.unkept}, **files}, _lists_of(changes))


def is_empty(changes: Changes) -> bool:
    return not (changes.files or changes.private or changes.git or changes.unkept)


def kept_names(changes: Changes) -> set[str]:
    return {version.kept for version in changes.versions() if version.kept}


def authors(change: FileChange | GitChange) -> list[str]:
    return change.by.split("+")


def has_lines(change: FileChange, vault: Vault) -> bool:
    """Whether it can be told apart from a later edit of the same file."""
    return _texts(change, change.after, vault) is not None


def _start(change: FileChange, now: Version | None, vault: Vault) -> Version | None:
    """What the file would be now without that change. Where both cannot be had, the later edit wins."""
    if same(change.after, now) or same(change.before, now):
        return change.before
    if same(change.before, change.after) or not (texts := _texts(change, now, vault)):
        return now
    before, after, edited = texts
    data = without_job(before.data, after.data, edited.data)
    if change.before is None and not data:
        return None
    flipped = stat.S_IMODE(before.mode ^ after.mode)
    return vault.keep(Content(edited.mode & ~flipped | before.mode & flipped, data))


def _texts(change: FileChange, now: Version | None, vault: Vault) -> tuple[Content, Content, Content] | None:
    """The file before the change, after it and now, if all three are text. Before it existed, it counts as empty."""
    if change.lost or (now and now.lost):
        return None
    before, after, edited = map(vault.content, (change.before, change.after, now))
    if after is None or edited is None:
        return None
    texts = before or Content(after.mode, b""), after, edited
    return texts if all(stat.S_ISREG(text.mode) and b"\0" not in text.data for text in texts) else None


def _chain_git(earlier: list[GitChange], later: list[GitChange]) -> list[GitChange]:
    """Two moves of one ref become one, unless someone else moved it in between."""
    chained = list(earlier)
    for change in later:
        first = next((old for old in chained if _piece(old) == _piece(change) and old.after == change.before), None)
        if first is None:
            chained.append(change)
            continue
        chained.remove(first)
        if first.before != change.after:
            chained.append(
                first._replace(after=change.after, note=change.note or first.note, by=_joined([first, change]))
            )
    return chained


def _piece(change: GitChange) -> tuple[str, str]:
    return change.repository, change.what


def _joined(changes: Iterable[FileChange | GitChange]) -> str:
    return "+".join(sorted({author for change in changes for author in authors(change)}))


def _every_file(changes: Changes) -> dict[str, FileChange]:
    return files_of(changes) | {file.path: file for file in changes.unkept}


def _lists_of(changes: Changes) -> dict[str, str]:
    """Whether an ignored file is among the unkept may change as its changes are added up."""
    lists = {"files": changes.files, "ignored": [*changes.ignored, *changes.unkept], "git_files": changes.git_files}
    return {file.path: name for name, files in lists.items() for file in files}


def _with_files(changes: Changes, files: Mapping[str, FileChange], lists: Mapping[str, str]) -> Changes:
    """Puts each file that still differs into the list that is named for it."""
    differing = [file for _, file in sorted(files.items()) if not same(file.before, file.after)]

    def listed(name: str) -> list[FileChange]:
        return [file for file in differing if lists[file.path] == name]

    ignored = [file for file in listed("ignored") if file.is_restorable]
    unkept = [file for file in listed("ignored") if not file.is_restorable]
    return replace(changes, files=listed("files"), ignored=ignored, unkept=unkept, git_files=listed("git_files"))
