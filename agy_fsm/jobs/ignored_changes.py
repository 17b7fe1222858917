"""The changes to ignored files and behind links: which of them are worth a warning, and their sum, folder by folder."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..text import listed, one_line
from ..workspace.changes import CHECK, Changes, FileChange
from ..workspace.natures import Nature, bystanders_place
from ..workspace.versions import size_date_and_inode, status_of
from .composition import authors

NAMED_IN_A_LINE = 5
_MOST_LINES = {Nature.DATA: 40, Nature.PACKAGES: 10, Nature.OUTPUT: 10, Nature.CACHE: 3}


def all_in(changes: Changes) -> list[FileChange]:
    return sorted((*changes.ignored, *changes.unkept), key=lambda file: file.path)


def behind_links(changes: Changes) -> list[FileChange]:
    return [file for file in all_in(changes) if os.path.isabs(file.path)]


def losses(changes: Changes) -> list[FileChange]:
    """Data that was overwritten or removed; and output that was removed, unless a build or the check did that."""
    files = all_in(changes)
    rebuilt = {file.within for file in files if file.nature is Nature.OUTPUT and file.after}

    def is_loss(file: FileChange) -> bool:
        if file.nature is Nature.OUTPUT:
            return file.within not in rebuilt and authors(file) != [CHECK]
        return file.nature is Nature.DATA and file.before is not None

    return list(filter(is_loss, files))


def packages(changes: Changes) -> list[FileChange]:
    return [file for file in all_in(changes) if file.nature is Nature.PACKAGES]


def new_data(changes: Changes) -> list[FileChange]:
    return [file for file in changes.unkept if file.nature is Nature.DATA and file.before is None]


def beyond_a_build(changes: Changes) -> list[FileChange]:
    """All but what building and testing write in any project."""
    files = [file for file in all_in(changes) if file.nature is Nature.OUTPUT and file.after is None]
    return list(dict.fromkeys([*losses(changes), *files, *new_data(changes), *packages(changes)]))


def notable(changes: Changes) -> Changes:
    """Without the ignored files that tools write all day."""
    wanted = {file.path for file in (*losses(changes), *new_data(changes), *packages(changes))}

    def among(files: list[FileChange]) -> list[FileChange]:
        return [file for file in files if file.path in wanted and not bystanders_place(file.path)]

    return replace(changes, ignored=among(changes.ignored), unkept=among(changes.unkept))


def still_standing(unkept: Iterable[FileChange], root: Path) -> list[FileChange]:
    """Leaves out a new file that is gone, and a removed one that is back at its size. Of the others we cannot tell."""

    def stands(file: FileChange) -> bool:
        if file.kind == "modified" or file.more:
            return True
        if file.before and file.before.stamp and (now := status_of(root, file.path)):
            return now.st_size != size_date_and_inode(file.before.stamp)[0]
        return os.path.lexists(root / file.path) == (file.kind == "added")

    return list(filter(stands, unkept))


def names(files: Iterable[FileChange], shown: Callable[[str], str]) -> list[str]:
    """Each file; or its folder, where that has many."""
    found = []
    for _, folder, group in _by_folder(files):
        found += [shown(file.path) for file in group] if _count(group) <= NAMED_IN_A_LINE else [f"{shown(folder)}/"]
    return list(dict.fromkeys(found))


def summary(files: Iterable[FileChange], shown: Callable[[str], str]) -> list[str]:
    """One line for each folder, the most precious first. However many files there are, each is in one."""
    lines = []
    for nature, folder, group in _by_folder(files):
        kinds: Counter[str] = Counter()
        for file in group:
            kinds[file.kind] += 1 + file.more
        gravest = sorted(group, key=lambda file: (file.before is None, file.is_restorable))[:NAMED_IN_A_LINE]
        examples = listed([shown(file.path) for file in gravest], NAMED_IN_A_LINE, _count(group))
        counts = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        line = f"{group[0].kind} {examples}" if _count(group) == 1 else f"{shown(folder)}/: {counts}: {examples}"
        lines.append(one_line(line + _remark(nature, group)))
    return lines


def _remark(nature: Nature, group: Sequence[FileChange]) -> str:
    if nature is not Nature.DATA:
        return f" ({nature})"
    lost = _count(file for file in group if file.before and not file.is_restorable)
    return "" if not lost else " (no copy was kept)" if lost == _count(group) else f" (no copy was kept of {lost})"


def _count(files: Iterable[FileChange]) -> int:
    return sum(1 + file.more for file in files)


def _by_folder(files: Iterable[FileChange]) -> list[tuple[Nature, str, list[FileChange]]]:
    """Where there are too many folders, the deepest are summed up in those around them."""
    groups: dict[Nature, dict[str, list[FileChange]]] = {nature: defaultdict(list) for nature in Nature}
    for file in files:
        groups[file.nature][file.within or file.path.rstrip("/").rpartition("/")[0] or "."].append(file)
    for nature, folders in groups.items():
        while len(folders) > _MOST_LINES[nature] and (inner := list(filter(_has_one_around_it, folders))):
            depth = max(folder.count("/") for folder in inner)
            for folder in [folder for folder in inner if folder.count("/") == depth]:
                group = folders.pop(folder)
                folders[folder.rpartition("/")[0] or "."] += group
    return [(nature, folder, groups[nature][folder]) for nature in Nature for folder in sorted(groups[nature])]


def _has_one_around_it(folder: str) -> bool:
    """What lies behind a link must not be summed up as a part of the repository."""
    return folder.count("/") > 1 if os.path.isabs(folder) else folder != "."
