"""All that git does not watch: every ignored path, and what the workspace's links lead to.

Each file gets a row, whatever its name or size. Those that cannot be rebuilt also get a copy, as far as there is room.
"""

import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ...files import write_private
from ...paths import is_kernels_own
from ..natures import Nature, is_sensitive, nature_of, nature_of_folder, usual_name
from ..versions import Vault, Version, lies_in, parents
from .walk import Row, Walk, differing, mode_and_size, save_rows, saved_rows, version_in

ROOM = 256 * 1024**2
ROOM_FOR_OUTPUT = 16 * 1024**2  # of that, since a folder that is named like a build's may hold something else
ROOM_TO_COMPARE = 16 * 1024**2  # where nothing will be restored, and copies only tell secrets and equal bytes
LEAST_CHARGE = 16 * 1024  # for one copy, which bounds their number, and so the time that they take
_TURN = 1000  # files of one folder that get room before the next folder's turn


@dataclass
class Inventory:
    """Paths start at the root. Those behind a link that leads out of it are absolute."""

    # The ignored paths; then what the links found so far lead to, round after round.
    rounds: list[list[str]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unseen: dict[str, str] = field(default_factory=dict)  # what could not be looked through, and why
    # By top, the name that tells its nature better than its own: the link's, or the usual one of a marked folder.
    aliases: dict[str, str] = field(default_factory=dict)

    def alias_of(self, path: str, top: str) -> str:
        return self.aliases[top] + path.removeprefix(top) if top in self.aliases else path

    def note_marks(self, tops: Iterable[str], walk: Walk) -> None:
        for top in (top[:-1] for top in tops if top.endswith("/")):
            if nature_of_folder(self.alias_of(top, top)) is Nature.DATA and (name := usual_name(walk.place_of(top))):
                self.aliases[top] = name


def take_inventory(
    root: Path, ignored: list[str], links: list[str], skipped: Collection[str], vault: Vault, room: int
) -> Inventory:
    """`links` are those that git does not ignore. The rows and the copies go to the vault's scratch folder."""
    inventory, walk = Inventory(skipped=sorted(skipped)), Walk(root, skipped)
    wishes = _Wishes(inventory, min(room, vault.free_bytes() // 4))
    walk.skipped.add(root.as_posix())
    walk.links += links
    tops = walk.in_order(ignored)
    while tops or walk.links:
        inventory.note_marks(tops, walk)
        rows = chain.from_iterable(wishes.noting(top.rstrip("/"), walk.rows(top)) for top in tops)
        save_rows(_rows_file(vault, len(inventory.rounds)), rows)
        inventory.rounds.append([top.rstrip("/") for top in tops])
        walk.skipped.update(inventory.rounds[-1])
        tops = walk.in_order(_targets(walk, root, inventory))
    inventory.unseen = walk.unseen
    write_private(_copies_file(vault), json.dumps(wishes.granted(walk, vault)))
    walk.outwait_a_coarse_clock()
    return inventory


def differences(
    inventory: Inventory, ignored_now: Sequence[str], walk: Walk, vault: Vault
) -> Iterator[tuple[str, Version | None, Version | None]]:
    """The files that were made, written or removed, before and after. The inventory gains the new tops."""
    rounds = inventory.rounds = inventory.rounds or [[]]
    known = set(rounds[0])
    rounds[0] += (top for top in ignored_now if top not in known)
    walk.skipped.update(inventory.unseen)
    for number, tops in enumerate(rounds):
        ordered = walk.in_order(tops)
        inventory.note_marks((top for top in ordered if number == 0 and not lies_in(top[:-1], known)), walk)
        before = saved_rows(_rows_file(vault, number)) if _rows_file(vault, number).exists() else iter(())
        for path, old, new in differing(before, chain.from_iterable(map(walk.rows, ordered))):
            if not any(unseen and lies_in(path, unseen) for unseen in (inventory.unseen, walk.unseen)):
                yield path, version_in(old), version_in(new)
        walk.skipped.update(tops)


def copies_in(vault: Vault) -> dict[str, Version]:
    """The files as they were, the most precious first."""
    rows = json.loads(_copies_file(vault).read_bytes())
    return {path: old._replace(lost="", kept=name) for path, row, name in rows if (old := version_in(row))}


def _rows_file(vault: Vault, number: int) -> Path:
    return vault.scratch / f"rows-{number}"


def _copies_file(vault: Vault) -> Path:
    return vault.scratch / "copies.json"


def _targets(walk: Walk, root: Path, inventory: Inventory) -> Iterator[str]:
    """Where the links that the walk has met lead, if that is outside the root."""
    home, tops = Path(os.path.realpath(Path.home())), set(chain.from_iterable(inventory.rounds))
    while walk.links:
        link = walk.links.pop()
        place = walk.place_of(link)
        try:
            named = os.path.normpath(os.path.join(os.path.dirname(place), os.readlink(place)))
        except OSError:
            continue
        if named.startswith(os.path.join(root, "")):  # If that leads out, another link does, which is met too.
            continue
        target = Path(os.path.realpath(place))
        if home.is_relative_to(target):
            walk.unseen[f"{link}/."] = "it leads to the whole home folder"
        elif not lies_in(target.as_posix(), walk.skipped) and not is_kernels_own(target):
            top = next((parent for parent in (link, *parents(link)) if parent in tops), "")
            inventory.aliases[target.as_posix()] = inventory.alias_of(link, top)
            yield target.as_posix()


class _Wishes:
    """The files that are worth a copy: secrets first, then data, then output; and the small before the large."""

    def __init__(self, inventory: Inventory, room: int) -> None:
        self._inventory, self._room, self._most = inventory, room, room // LEAST_CHARGE + 1
        self._wishes: list[tuple[bool, bool, int, int, str, str]] = []

    def noting(self, top: str, rows: Iterator[Row]) -> Iterator[Row]:
        room = {Nature.DATA: self._most, Nature.OUTPUT: ROOM_FOR_OUTPUT // LEAST_CHARGE}
        for path, row in rows:
            yield path, row
            if not room[Nature.DATA]:
                break
            alias = self._inventory.alias_of(path, top)
            if room.get(nature := nature_of(alias)):
                room[nature] -= 1
                is_output, turn = nature is Nature.OUTPUT, (self._most - room[nature]) // _TURN
                wish = is_output, is_output or not is_sensitive(alias), turn, mode_and_size(row)[1], path, row
                self._wishes.append(wish)
                if len(self._wishes) > 4 * self._most:
                    self._wishes = sorted(self._wishes)[: 2 * self._most]
        yield from rows

    def granted(self, walk: Walk, vault: Vault) -> list[tuple[str, str, str]]:
        """Makes the copies, and gives each one's path, row and name in the vault."""
        room, room_for_output, copies = self._room, ROOM_FOR_OUTPUT, []
        with vault.reserving() as reserve:
            for is_output, _, _, size, path, row in sorted(self._wishes):
                charge = max(size, LEAST_CHARGE)
                if charge > (min(room, room_for_output) if is_output else room):
                    continue
                if name := reserve(walk.place_of(path), size, stat.S_ISLNK(mode_and_size(row)[0])):
                    room, room_for_output = room - charge, room_for_output - charge * is_output
                    copies.append((path, row, name))
        return copies
