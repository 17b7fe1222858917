"""A simple model of a job. Every line of text is unique, so a tree is a set of lines, and a patch is two such sets."""

from dataclasses import dataclass, field
from pathlib import Path

Line = tuple[str, str]  # a file's path, and one line of it


@dataclass(frozen=True)
class Patch:
    added: frozenset[Line] = frozenset()
    removed: frozenset[Line] = frozenset()

    @classmethod
    def between(cls, before, after):
        return cls(frozenset(after - before), frozenset(before - after))

    @classmethod
    def parsed(cls, text):
        added, removed = set(), set()
        for row in text.splitlines():
            if row.startswith("diff --git"):
                old, new = (name[2:] for name in row.split()[2:])
            elif row.startswith("+") and not row.startswith("+++"):
                added.add((new, row[1:]))
            elif row.startswith("-") and not row.startswith("---"):
                removed.add((old, row[1:]))
        return cls(frozenset(added), frozenset(removed))

    @property
    def paths(self):
        return {path for path, _ in self.added | self.removed}

    def only(self, path):
        return Patch(*(frozenset(line for line in side if line[0] == path) for side in (self.added, self.removed)))

    def then(self, later):
        added, removed = self.added | later.added, self.removed | later.removed
        return Patch(added - removed, removed - added)

    def reversed(self):
        return Patch(self.removed, self.added)

    def on(self, lines):
        return lines - self.removed | self.added


@dataclass
class Job:
    """In the workspace a job has one patch, which is `applied`. In a copy, that is the part which `apply` brought."""

    isolated: bool
    run_id: str = ""
    succeeded: bool = False
    copy: Path | None = None
    applied: Patch = field(default_factory=Patch)
    unapplied: Patch | None = None  # None if no run in the copy waits for an `apply`
    tags: set[str] = field(default_factory=set)
    removed_env: bool = False
    undone: bool = False
    has_landed: bool = False  # `apply` has been called for it, and `undo` not since

    @property
    def patch(self):
        """What `diff` must show, and `apply` write."""
        return self.unapplied or self.applied

    @property
    def states(self):
        """What `job_state` may be. Turns that add up to no change leave more than one answer."""
        if not self.isolated:
            return {"unapplied" if self.undone else "applied"}
        if self.unapplied is None:
            return {"applied"}
        if not self.has_landed:
            return {"unapplied"}
        if self.applied.paths and self.unapplied.paths:
            return {"partly-applied"}
        return {"unapplied", "partly-applied", "applied"}

    def begin_turn(self):
        if self.succeeded:  # A new job begins, though in the same copy.
            self.applied, self.tags, self.removed_env, self.has_landed = Patch(), set(), False, False
        elif self.undone:
            self.applied = Patch()
        self.undone = False

    def add_turn(self, patch):
        if self.isolated:
            self.unapplied = (self.unapplied or Patch()).then(patch)
        else:
            self.applied = self.applied.then(patch)

    def note_apply(self):
        self.applied, self.unapplied = self.applied.then(self.unapplied or Patch()), None
        self.undone, self.has_landed = False, True

    def note_undo(self):
        self.removed_env, self.undone, self.has_landed = False, True, False
        if self.isolated:
            self.applied, self.unapplied = Patch(), self.applied.then(self.unapplied or Patch())


def texts_in(folder):
    """The files that a patch can show."""
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.glob("**/*.txt")}


def lines_of(texts):
    lines = [(path, line) for path, text in texts.items() for line in text.splitlines()]
    assert len(lines) == len(set(lines)), f"a line is there twice: {texts}"
    return frozenset(lines)
