"""Turning the files that differ from an inventory into changes: those that undo restores, and those that it names."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from ...paths import folded
from ..changes import FileChange
from ..natures import Nature, is_compiled, nature_of
from ..versions import Vault, Version, parents, same, size_date_and_inode
from . import released
from .backdating import perhaps_backdated
from .inventory import ROOM, Inventory, copies_in, differences
from .snapshot import Snapshot
from .walk import Walk

MOST_NAMED = 1000  # of one kind in one folder, unless we have their copies; the last stands for the rest too


class IgnoredComparison:
    def __init__(self, snapshot: Snapshot, vault: Vault) -> None:
        self._snapshot, self._root, self._inventory = snapshot, snapshot.root, snapshot.inventory or Inventory()
        self._old_bytes, self._new_bytes = (vault.with_fresh_room(2 * ROOM, ROOM) for _ in range(2))
        self._walk = Walk(self._root, [*self._inventory.skipped, self._root.as_posix()])

    @cached_property
    def copies(self) -> dict[str, Version]:
        return self._snapshot.released.copies if self._snapshot.released else copies_in(self._old_bytes)

    @property
    def unseen(self) -> dict[str, str]:
        return {path.removesuffix("/."): why for path, why in (self._inventory.unseen | self._walk.unseen).items()}

    def changes(
        self,
        ignored_now: Sequence[str],
        skipped: Iterable[str],
        patch: Sequence[FileChange],
        written: Container[str],
        is_watched: Callable[[str], bool],
    ) -> list[FileChange]:
        """`written` are the files that agy's tools named, and `is_watched` tells those that git compares."""
        arrivals = {size_date_and_inode(each.after.stamp)[2]: each for each in patch if each.after and each.after.stamp}
        found = BoundedChanges()
        self._walk.skipped.update(skipped)
        for path, before, after in self._differences(ignored_now, patch):
            if before is None and is_watched(path):
                continue
            change = self.described(FileChange(path, before, after))
            if path in written and change.nature is not Nature.PACKAGES:
                change = change._replace(nature=Nature.DATA)
            if before:
                old = self.copies.get(path, before)
                if arrival := _moved_to(old, change.nature, arrivals):
                    change, old = change._replace(nature=Nature.DATA), _as_it_was(old, arrival)
                change = self._with_bytes(change, old) if old.kept else change
            if not same(change.before, change.after):
                found.add(change)
        return self._with_renames_of_case(found.changes())

    def described(self, change: FileChange) -> FileChange:
        """With its nature, and the folder under which it is summed up."""
        path, places = change.path, [change.path, *parents(change.path)]
        top = next((place for place in places if place in self._tops), "")
        aliased = next((place for place in places if place in self._inventory.aliases), "")
        nature = nature_of(self._inventory.alias_of(path, aliased))
        mode = change.after.mode if change.after and nature is Nature.DATA else 0
        if stat.S_ISREG(mode) and mode & stat.S_IXUSR and is_compiled(self._walk.place_of(path)):
            nature = Nature.OUTPUT
        return change._replace(nature=nature, within=top if top not in ("", path) else path.rpartition("/")[0])

    @cached_property
    def _tops(self) -> set[str]:
        return set(chain.from_iterable(self._inventory.rounds))

    def _differences(
        self, ignored_now: Sequence[str], patch: Sequence[FileChange]
    ) -> Iterator[tuple[str, Version | None, Version | None]]:
        if self._snapshot.released:
            yield from released.differences(self._snapshot.released, self._root, patch)
            return
        unchanged = set(self.copies) if os.name == "nt" else set()
        for path, before, after in differences(self._inventory, ignored_now, self._walk, self._old_bytes):
            unchanged.discard(path)
            yield path, before, after
        for path in perhaps_backdated(self._root, lambda: unchanged, self._snapshot.taken_at_ns):
            if self.described(FileChange(path, copy := self.copies[path], copy)).nature is Nature.DATA:
                yield path, copy, copy  # Its bytes are read, as those of any data that may have changed.

    def _with_renames_of_case(self, changes: list[FileChange]) -> list[FileChange]:
        """Undo leaves new ignored files, but not one that many disks would take for the file that it restores."""
        removed = {folded(change.path) for change in changes if change.is_restorable and change.after is None}
        return [
            change._replace(respelt=True, after=self._new_bytes.capture(self._root, change.path))
            if change.before is None and folded(change.path) in removed
            else change
            for change in changes
        ]

    def _with_bytes(self, change: FileChange, old: Version) -> FileChange:
        """Output that was built anew is not put back, since that would pass for the build of the restored source."""
        if change.after and change.nature is not Nature.DATA:
            return change
        after = change.after and self._new_bytes.capture(self._root, change.path)
        return change._replace(before=self._old_bytes.settled(old), after=after)


def _moved_to(old: Version, nature: Nature, arrivals: dict[int, FileChange]) -> FileChange | None:
    """The file of the patch that has the inode of this one, and is this one."""
    size, date, inode = size_date_and_inode(old.stamp) if old.stamp else (0, 0, 0)
    if not (inode and (arrival := arrivals.get(inode)) and arrival.after):
        return None
    size_now, date_now, _ = size_date_and_inode(arrival.after.stamp)
    # Without its bytes an edited one must be told by its size: a freed inode is soon reused, but seldom for a like one.
    return arrival if date_now == date or (old.lost and nature is Nature.DATA and 2 * size_now >= size) else None


def _as_it_was(old: Version, arrival: FileChange) -> Version:
    """Undo must move back even a file of which we took no copy, and not just delete it as new."""
    now = arrival.after
    is_unedited = now and now.kept and size_date_and_inode(now.stamp) == size_date_and_inode(old.stamp)
    return now if now and is_unedited and old.lost else old


class BoundedChanges:
    """Takes any number of changes, and holds a bounded number of those of which we have no copy."""

    def __init__(self) -> None:
        self._named: list[FileChange] = []
        self._counts: Counter[tuple[str, Nature, str]] = Counter()
        self._last: dict[tuple[str, Nature, str], FileChange] = {}

    def add(self, change: FileChange) -> None:
        group = change.within, change.nature, change.kind
        self._counts[group] += not change.is_restorable
        if change.is_restorable or self._counts[group] < MOST_NAMED:
            self._named.append(change)
        else:
            self._last[group] = change

    def changes(self) -> list[FileChange]:
        last = (change._replace(more=self._counts[group] - MOST_NAMED) for group, change in self._last.items())
        return [*self._named, *last]
