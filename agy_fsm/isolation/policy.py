"""What a run asks of a view, and what a view gives it, in words that name no operating system.

A back end is one leaf module that turns a `Policy` into a `View`. Linux's is view/linux.py.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from ..frozen import Frozen
from ..machine.facts import Capability
from ..process.tree import Argv


class NoView(Exception):
    """The view cannot be had here. The message says why."""


class Launch(NamedTuple):
    argv: Argv
    cwd: Path
    env: Mapping[str, str]


class Hidden(NamedTuple):
    """The paths that agy may not read."""

    paths: Sequence[Path]
    enforced: bool = False  # by a view. Otherwise deny rules and a warning must do.


NOTHING_HIDDEN = Hidden(())


class Relocation(Frozen):
    """A copy that is to be seen in the place of its original. Relative paths start at either's root."""

    original: Path
    copy: Path
    lent: Sequence[str]  # where the original's own files show through
    shown: Mapping[str, Path]  # where other files can be read
    git_dirs: Collection[Path]  # the original's, which must not change
    layers: Path  # keeps what is written to the lent folders, from one run to the next
    replaced: Mapping[Path, Path]  # git directories outside the original, each with the copy that is seen in its place


class Policy(Frozen):
    wants: frozenset[Capability]
    exposed: Sequence[Path]  # the workspace first
    staging: Path  # where agy reads what is too long for its command line
    ours: Sequence[Path]  # the store and the outputs, which a confined run may not change
    relocation: Relocation | None = None
    linked: Sequence[Path] = ()  # what the exposed folders' links lead to, which must not change either
    hidden: Sequence[Path] = ()


class View(Protocol):
    @property
    def can(self) -> frozenset[Capability]:
        """Those of the policy's wants that it enforces."""

    def for_agy(self, launch: Launch, seen_at: Path) -> Launch:
        """The launch that runs the program inside, in the folder that is seen there at that path."""

    def for_check(self, launch: Launch, seen_at: Path) -> Launch:
        """The same, but without the writes that are discarded, on which a check must not pass."""

    def reach(self, path: Path) -> Path:
        """The path by which we, from outside, find what agy sees at this one."""

    def save(self) -> None:
        """Lets a view that is opened over this one's lasting layers see them as they are now."""

    def discarded(self) -> list[Path]:
        """What agy wrote that reached neither the real files nor the copy."""

    def close(self) -> None: ...
