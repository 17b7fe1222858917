"""A case is a workspace and the life of one job in it. Its `repr` is Python, so a failing one can be pinned."""

from typing import NamedTuple

from hypothesis import strategies as st

from ..conftest import PLATFORM_MARKS
from .hands import GIT


class Workspace(NamedTuple):
    shape: str = "checkout"
    links: str = ""  # whether they are "relative" or "absolute", if there are any
    data_files: int = 2
    packages: int = 1
    tight: tuple = ()  # the limits that are shrunk; see limits.py


class Deed(NamedTuple):
    verb: str
    path: str = ""
    by_tool: bool = False


class Check(NamedTuple):
    passes: bool = True
    deeds: tuple = ()


class Turn(NamedTuple):
    first: tuple = ()
    user: tuple = ()  # what the user does between agy's two halves
    then: tuple = ()
    is_cut_off: bool = False
    check: Check = Check()  # if the posture has one


class Save(NamedTuple):
    deeds: tuple


class Command(NamedTuple):
    verb: str
    pick: int | None = None  # which of the job's files it is given
    insists: bool = False  # --merge or --partial
    check: Check | None = None


class Case(NamedTuple):
    workspace: Workspace
    posture: str
    life: tuple
    view: bool = False
    verifies: bool = False


SHAPES = ("checkout", "feature branch", "linked worktree", "subfolder", "nested repository", "plain folder")
LIMITS = ("file size", "copies", "scan", "entries", "names", "ignored in a copy", "repository size", "mounts")
POSTURES = {
    "edits": {"mode": "accept-edits"},
    "isolated": {"mode": "accept-edits", "isolate": True},
    "default": {},
    "scoped": {"mode": "accept-edits", "scope": ["src/**"]},
    "review": {"mode": "plan", "allow": ["read-only"]},
    "plan that builds": {"mode": "plan", "allow": ["command(make)"]},
    "hiding": {"mode": "accept-edits", "hide": ["drafts"]},
    "isolated plan": {"mode": "plan", "isolate": True},
    "confined": {"mode": "accept-edits", "confine": True, "dangerously_skip_permissions": True},
}

SOURCES = ["a.txt", "src/b.txt", "src/größe 1.txt", "crlf.txt", "image.bin", "big.txt", "notes.txt", "drafts/idea.txt"]
NEW = ["new.txt", "src/new/c.txt"]
IGNORED = [".env", "data/0.csv", "data/1.csv", "data/large.db", "data/new/2.csv", "node_modules/p0/index.js"]
IGNORED += ["build/app.js", "build/new.js", "build/results.csv", "debug.log", "__pycache__/m.pyc", ".idea/misc.xml"]
ELSEWHERE = ["shared/table.txt", "shared/new.txt", "alias.txt", "library/lib.txt"]
FOLDERS = ["data", "node_modules", "build", "src/new", "drafts", "shared", "library"]
WRITES = ["append", "prepend", "overwrite", "inflate", "leak", "copy .env"]
MOVES = ["move to moved.txt", "move to data/moved.csv", "move to a.txt"]


def _deeds(verbs, paths, by_tool=False):
    return st.builds(Deed, st.sampled_from(verbs), st.sampled_from(paths), st.just(by_tool))


def _some(deeds, least, most):
    return st.lists(deeds, min_size=least, max_size=most).map(tuple)


def _mostly(*weighted):
    """`one_of` would draw each as often as the others."""
    return st.sampled_from([strategy for weight, strategy in weighted for _ in range(weight)]).flatmap(lambda it: it)


def cases(has_view):
    has_links, has_modes = PLATFORM_MARKS["links"], PLATFORM_MARKS["native"]
    files = ["a.txt"] * 3 + SOURCES + NEW + IGNORED + ELSEWHERE
    # Windows has no date that a program cannot set back, and neither has a disk without modes.
    oddities = ["ignore", *MOVES] + ["link"] * has_links + ["chmod", "disguise"] * has_modes
    by_agy = _mostly(
        (5, _deeds(WRITES, files, by_tool=True)),
        (4, _deeds(WRITES, files)),
        (3, _deeds(["delete"], files + FOLDERS * 2)),
        (2, _deeds(oddities, files)),
        (1, _deeds(["overwrite"], [".gitignore", ".git/hooks/pre-push"])),
        (2, _deeds([*GIT, "tell", "tell"], [""])),
    )
    by_user = _mostly(
        (6, _deeds(["append", "prepend"], files)),
        (1, _deeds(["overwrite", "delete"], files)),
        (1, _deeds(["add a secret"], [".env"])),
        (2, _deeds(["commit", "commit all"], [""])),
    )
    checks = st.builds(Check, st.booleans(), _some(_deeds(["append"], files), 0, 2))
    turns = st.builds(Turn, _some(by_agy, 1, 4), _some(by_user, 0, 2), _some(by_agy, 0, 2), st.booleans(), checks)
    picks, seldom = st.sampled_from([None, None, None, 0, 1, 2]), st.sampled_from([False, False, True])
    apply = st.builds(Command, st.just("apply"), picks, seldom, _mostly((2, st.none()), (1, checks)))
    undo = st.builds(Command, st.just("undo"), picks, seldom, st.none())
    ending = st.sampled_from([Command("discard"), Command("prune")])
    later = _mostly((3, apply), (3, undo), (3, st.builds(Save, _some(by_user, 1, 2))), (2, turns), (1, ending))

    @st.composite
    def case(draw):
        view = has_view and draw(st.booleans())
        postures = ["edits", "isolated"] * 3 + [name for name in POSTURES if view or name != "confined"]
        workspace = Workspace(
            shape=draw(st.sampled_from(SHAPES)),
            links=draw(st.sampled_from(["", "relative", "absolute"] if has_links else [""])),
            data_files=draw(st.sampled_from([2, 5, 12])),
            packages=draw(st.sampled_from([1, 6])),
            tight=tuple(limit for limit in LIMITS if draw(seldom)),
        )
        posture = draw(st.sampled_from(postures))
        # Every life ends by taking the whole job out, since that is where silence would hide the most.
        last = [Command("apply")] * ("isolate" in POSTURES[posture]) + [Command("undo", insists=True)]
        life = (draw(turns), *draw(_some(later, 0, 4)), *last, *draw(_some(ending, 0, 2)))
        return Case(workspace, posture, life, view, draw(seldom))

    return case()
