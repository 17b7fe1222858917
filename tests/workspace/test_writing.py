"""Undo and apply lose no byte, whatever happens at whichever file operation. None of this needs git."""

import errno
import itertools
import os
import pickle
import shutil
import stat
import subprocess
import sys
from contextlib import nullcontext, suppress

import pytest

from agy_fsm import paths
from agy_fsm.workspace.changes import Changes, FileChange
from agy_fsm.workspace.versions import Content, Vault
from agy_fsm.workspace.writing import renames, transfer
from agy_fsm.workspace.writing.transfer import Refused, Unfinished

from ..files import lay_out
from ..host import ROOT
from ..needs import need, program
from .faults import FAULTS, Death, before_each_operation, show_links_as_junctions

OLD = {"edited": b"old", "d/removed": b"gone", "was-file": b"file", "was-folder/inner": b"inner"}
NEW = {"edited": b"new", "e/f/added": b"added", "was-file/inner": b"now inner", "was-folder": b"now a file"}
MODE = stat.S_IFREG | 0o644
# A file operation takes Wine or a FUSE disk many times as long, so there the sweeps are smaller.
SLOW = os.name == "nt" or "AGY_FSM_TEST_DISK" in os.environ
SWEPT = ("edited", "d/removed", "e/f/added") if SLOW else (*OLD, *NEW)
# Renames that some disks take for none: of a file, with an edit, of a folder, and between a file and a folder.
RESPELT = {
    "case": ({"Button.js": b"same"}, {"button.js": b"same"}),
    "case, edited": ({"Button.js": b"old"}, {"button.js": b"new"}),
    "folder's case": ({"Src/Ui/a": b"old", "Src/b": b"same"}, {"src/ui/a": b"new", "src/b": b"same"}),
    "file to folder": ({"Build": b"file"}, {"build/a": b"inner"}),
    "normal form": ({"caf\u00e9/\u00e9": b"old"}, {"cafe\u0301/e\u0301": b"new"}),
}
DEATH_DELAYS = (2, 1000) if SLOW else (1, 2, 3, 1000)


class Scene:
    """A workspace as it was, and the changes that make it as it will be."""

    def __init__(self, folder, old=OLD, new=NEW):
        self.root, self.store = folder.resolve() / "workspace", folder / "store"
        self.old, self.new = old, new
        self.record, self._vault = self.store / "record", Vault(folder / "changes")
        self.files = [FileChange(path, self._kept(old, path), self._kept(new, path)) for path in {**old, **new}]
        self.reset()

    def _kept(self, side, path):
        return self._vault.keep(Content(MODE, side[path])) if path in side else None

    def reset(self):
        for folder in (self.root, self.store):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        lay_out(self.root, self.old)

    def plan(self, **options):
        options |= {"forwards": True, "earlier": self.record}
        return transfer.plan(self.files, self._vault, self.root, self.record, **options)

    def apply(self, **options):
        (plan := self.plan(**options)).write()
        return plan

    def take_back(self, **options):
        """Undoes the apply, from its record."""
        applied, record = Changes.load(self.record), self.store / "undo"
        options |= {"forwards": False, "keep_folders": applied.folders_before}
        (plan := transfer.plan(applied.files, Vault(self.record), self.root, record, **options)).write()
        return plan

    def everything(self):
        """Each file's bytes, and None for each empty folder."""
        found = [path for path in self.root.rglob("*") if path.is_file() or not any(path.iterdir())]
        return {path.relative_to(self.root).as_posix(): path.read_bytes() if path.is_file() else None for path in found}

    def assert_each_file_is_whole(self):
        found = self.everything()
        for path in self.old | self.new:
            assert found.get(path) in (self.old.get(path), self.new.get(path)), path


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


@pytest.fixture
def swept(tmp_path):
    """The scene in which a fault is put at every operation in turn."""
    return Scene(tmp_path, *({path: side[path] for path in side if path in SWEPT} for side in (OLD, NEW)))


@pytest.fixture(
    params=[
        pytest.param("exchange", marks=[pytest.mark.linux, pytest.mark.links]),
        pytest.param("hard links", marks=[] if os.name == "nt" else pytest.mark.links),
        "neither",
    ]
)
def file_system(request, monkeypatch):
    """Each way of swapping two files: Linux's own, that of other systems, and that of FAT."""

    def no_link(*_, **__):
        raise OSError(errno.EIO, "no hard links")  # Each system has another number for it, as macOS has ENOTSUP.

    monkeypatch.setattr(os, "fsync", lambda _: None)  # Still an operation that can fail, and much quicker.
    if request.param != "exchange":
        monkeypatch.setattr(renames, "_renameat2", lambda: None)
    if request.param == "neither":
        monkeypatch.setattr(os, "link", no_link)
    return request.param


def attempt(work, hook):
    """Returns how many operations the work began, and what it raised."""
    seen = []
    try:
        with before_each_operation(lambda number: (seen.append(number), hook(number))):
            work()
    except (Refused, KeyboardInterrupt, Death) as raised:
        return len(seen), raised
    return len(seen), None


def failing(fault, at):
    def hook(number):
        if error := FAULTS[fault](number, at):
            raise error

    return hook


def count_operations(scene, work):
    count, raised = attempt(work, lambda _: None)
    assert raised is None
    scene.reset()
    return count


def operations(scene, in_the_store=not SLOW):
    """The numbers of an apply's operations. Those that only store its plan come first."""
    first = 0 if in_the_store else count_operations(scene, lambda: scene.plan().save())
    return range(first, count_operations(scene, scene.apply))


@pytest.mark.parametrize("fault", FAULTS)
def test_after_a_fault_at_any_operation_repeating_finishes_the_job(swept, file_system, fault):
    sweep(swept, fault, operations(swept))


@pytest.mark.ignores_case
@pytest.mark.parametrize("fault", ["one error", "death"])
@pytest.mark.parametrize("rename", RESPELT)
def test_a_rename_of_spelling_alone_outlives_a_fault_at_any_operation(tmp_path, monkeypatch, rename, fault):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    scene = Scene(tmp_path, *RESPELT[rename])
    sweep(scene, fault, operations(scene, in_the_store=False))


def sweep(swept, fault, numbers):
    outcomes = set()
    for at in numbers:
        _, raised = attempt(swept.apply, failing(fault, at))

        outcomes.add(type(raised))
        swept.assert_each_file_is_whole()
        if type(raised) is Refused:
            assert swept.everything() == swept.old, at
        assert swept.apply().paths == sorted(swept.old | swept.new), at
        assert swept.everything() == swept.new, at
        swept.take_back()
        assert swept.everything() == swept.old, at
        swept.reset()

    assert outcomes >= {"Ctrl-C": {KeyboardInterrupt}, "death": {Death}}.get(fault, {Refused, Unfinished})


def test_an_apply_that_died_at_any_operation_can_be_undone_instead(swept, file_system):
    undo_after_each_death(swept, operations(swept))


def undo_after_each_death(swept, numbers):
    for at in numbers:
        attempt(swept.apply, failing("death", at))

        if Changes.load(swept.record):
            swept.take_back()

        assert swept.everything() == swept.old, at
        swept.reset()


def save_in_place(file):
    file.write_bytes(b"saved")


def save_by_rename(file):
    (draft := file.with_name("editor's draft")).write_bytes(b"saved")
    try:
        os.replace(draft, file)
    except PermissionError:  # On Windows, while we have the file open. The editor then falls back on its other way.
        draft.unlink()
        save_in_place(file)


SAVES = {
    "edited in place": ({"a": b"old"}, {"a": b"new"}, save_in_place),
    "edited by rename": ({"a": b"old"}, {"a": b"new"}, save_by_rename),
    "removed": ({"a": b"old"}, {}, save_in_place),
    "added": ({}, {"a": b"new"}, save_in_place),
}


@pytest.mark.parametrize("case", SAVES)
def test_a_save_at_any_operation_survives_even_if_we_then_die(tmp_path, file_system, case):
    old, new, save = SAVES[case]
    scene = Scene(tmp_path, {"first": b"\0old", **old}, {"first": b"\0new", **new})
    lost_at = set()
    for at, delay in itertools.product(operations(scene), DEATH_DELAYS):

        def hook(number, at=at, delay=delay):
            if number == at:
                save(scene.root / "a")
            failing("death", at + delay)(number)

        attempt(scene.apply, hook)
        with suppress(Refused):
            scene.apply()

        found = scene.everything()
        assert found.keys() <= {"first", "a"}, (at, delay)
        if found.get("a") != b"saved":
            lost_at.add(at)
        scene.reset()

    # Without an exchange, the calls between the last look and the rename are a gap that nothing can close.
    gaps = {
        ("hard links", "edited by rename"): 1,
        ("neither", "edited by rename"): 4,
        ("neither", "edited in place"): 4,
        ("neither", "added"): 1,
    }
    assert len(lost_at) <= gaps.get((file_system, case), 0)


def test_a_save_between_planning_and_writing_stops_everything(scene):
    plan = scene.plan()
    lay_out(scene.root, {"edited": b"saved"})

    with pytest.raises(Refused) as refusal:
        plan.write()

    assert refusal.value.obstacles == {"edited": "it was saved meanwhile"}
    assert scene.everything() == OLD | {"edited": b"saved"}


@pytest.mark.parametrize("old", [{"a": b"old"}, {}], ids=["edited", "added"])
def test_a_stop_after_a_save_on_top_of_our_write_is_unfinished(tmp_path, old):
    scene = Scene(tmp_path, old | {"b": b"old"}, {"a": b"new", "b": b"new"})
    scene.files.sort(key=lambda file: file.path)

    def save_and_stop():
        if is_written := scene.everything().get("a") == b"new":
            lay_out(scene.root, {"a": b"new, and saved"})
        return is_written

    with pytest.raises(Unfinished) as refusal:
        scene.plan().write(save_and_stop)

    assert refusal.value.obstacles["a"] == "it was saved meanwhile"
    assert scene.everything() == {"a": b"new, and saved", "b": b"old"}


@pytest.mark.linux
@pytest.mark.links
def test_of_two_saves_around_a_death_both_are_kept(tmp_path, monkeypatch):
    scene, exchange = Scene(tmp_path, {"a": b"old"}, {"a": b"new"}), renames._rename_with

    def save_exchange_and_die(*arguments):
        save_in_place(scene.root / "a")
        exchange(*arguments)
        raise Death

    with monkeypatch.context() as patch, suppress(Death):
        patch.setattr(renames, "_rename_with", save_exchange_and_die)
        patch.setattr("agy_fsm.workspace.writing.replace._roll_back", lambda *_: None)
        scene.apply()
    lay_out(scene.root, {"a": b"saved again"})

    with pytest.raises(Refused, match=r"saved twice.*a\.saved-"):
        scene.apply()

    assert sorted(scene.everything().values()) == [b"saved", b"saved again"]


def test_putting_back_is_exact_and_keeps_what_it_overwrites(scene):
    scene.apply()
    lay_out(scene.root, {"edited": b"formatted", "e/f/added": b"formatted too"})

    plan = scene.take_back(overwrite=True)

    assert scene.everything() == OLD
    before = {file.path: file.before for file in Changes.load(scene.store / "undo").files}
    kept = {path: Vault(scene.store / "undo").content(before[path]).data for path in plan.overwritten}
    assert kept == {"edited": b"formatted", "e/f/added": b"formatted too"}


def test_undoing_an_apply_leaves_what_was_so_already(scene):
    lay_out(scene.root, {"edited": b"new"})
    (scene.root / "e").mkdir()

    assert "edited" not in scene.apply().paths
    scene.take_back()

    assert scene.everything() == OLD | {"edited": b"new", "e": None}


def test_a_file_and_a_folder_trade_places_and_back(scene, file_system):
    scene.apply()
    assert scene.everything() == NEW

    scene.take_back()
    assert scene.everything() == OLD


@pytest.mark.windows
def test_a_file_that_a_program_has_open_is_a_clear_refusal(scene):
    with open(scene.root / "edited"), pytest.raises(Refused, match=r"edited: .* in use"):
        scene.apply()

    scene.apply()
    assert scene.everything() == NEW


@pytest.mark.parametrize("rename", RESPELT)
def test_a_rename_of_spelling_alone_is_made_once_and_undone_exactly(tmp_path, rename):
    scene = Scene(tmp_path, *RESPELT[rename])

    scene.apply()
    assert (scene.apply().pending, scene.everything()) == ([], scene.new)

    scene.take_back()
    assert scene.everything() == scene.old


@pytest.mark.ignores_case
@pytest.mark.parametrize("rename", RESPELT)
def test_a_rename_of_spelling_that_died_at_any_operation_can_be_undone_instead(tmp_path, monkeypatch, rename):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    scene = Scene(tmp_path, *RESPELT[rename])
    undo_after_each_death(scene, operations(scene, in_the_store=False))


def test_a_renamed_folder_takes_along_what_no_patch_has(tmp_path):
    scene = Scene(tmp_path, {"Src/a": b"text"}, {"src/a": b"text"})
    lay_out(scene.root, {"Src/ignored": b"mine"})
    is_one_folder = (scene.root / "src").exists()

    scene.apply()
    assert scene.apply().pending == []
    assert scene.everything() == {"src/a": b"text", "src/ignored" if is_one_folder else "Src/ignored": b"mine"}

    scene.take_back()
    assert scene.everything() == {"Src/a": b"text", "Src/ignored": b"mine"}


@pytest.mark.ignores_case
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"Makefile": b"old"}, {"Makefile": b"new", "makefile": b"new"}),
        ({}, {"Makefile": b"one", "makefile": b"other"}),
    ],
)
def test_two_names_that_the_disk_takes_for_one_are_refused(tmp_path, old, new):
    scene = Scene(tmp_path, old, new)

    with pytest.raises(Refused, match="makefile: this disk cannot tell its name from Makefile"):
        scene.apply()

    assert scene.everything() == old


@pytest.mark.ignores_case
def test_a_file_keeps_the_spelling_that_the_user_gave_it(tmp_path):
    scene = Scene(tmp_path, {"readme": b"old"}, {"readme": b"new"})
    (scene.root / "readme").unlink()
    lay_out(scene.root, {"README": b"old"})

    scene.apply()

    assert scene.everything() == {"README": b"new"}


def test_a_rollback_leaves_a_file_that_is_only_like_its_own(tmp_path, file_system):
    plan = (scene := Scene(tmp_path, {}, {"first": b"new", "a": b"new"})).plan()
    lay_out(scene.root, {"a": b"new"})

    with pytest.raises(Refused, match="a: it was saved meanwhile"):
        plan.write()

    assert scene.everything() == {"a": b"new"}


def test_a_path_may_be_longer_than_windows_allows_by_default(tmp_path):
    deep = f"{'folder' * 15}/{'file' * 50}"  # Wine cannot tell the real path of a folder that is past the limit itself.
    scene = Scene(tmp_path, {}, {deep: b"new"})

    scene.apply()
    assert (paths.unlimited(scene.root) / deep).read_bytes() == b"new"

    scene.take_back()
    assert scene.everything() == {}


@pytest.mark.links
def test_a_workspace_may_be_reached_through_a_link(scene):
    (link := scene.root.with_name("link")).symlink_to(scene.root)
    scene.root = link

    scene.apply()
    assert scene.everything() == NEW

    scene.take_back()
    assert scene.everything() == OLD


@pytest.mark.links
def test_nothing_is_written_through_a_junction(scene, monkeypatch):
    """Python shows a junction as a folder with a tag. Wine cannot make one, so here a link is shown in that way."""
    (elsewhere := scene.root.with_name("elsewhere")).mkdir()
    (elsewhere / "empty").mkdir()
    (scene.root / "e").symlink_to(elsewhere)
    show_links_as_junctions(monkeypatch)

    with pytest.raises(Refused) as refusal:
        scene.apply()

    assert (list(refusal.value.obstacles), os.listdir(elsewhere)) == (["e"], ["empty"])


@pytest.mark.parametrize("path", ["../outside", ".git/config", "sub/.GIT/hooks/x", "/absolute"])
def test_a_path_outside_the_files_is_refused(scene, path):
    scene.files[0] = scene.files[0]._replace(path=path)

    with pytest.raises(Refused, match="outside"):
        scene.plan()


def test_gits_own_files_are_written_on_request_wherever_they_are(tmp_path):
    config = (tmp_path.resolve() / "main/.git/config").as_posix()
    scene = Scene(tmp_path, {".git/hooks/pre-commit": b"agy", config: b"agy"}, {config: b"mine"})

    scene.apply(git_files=True)

    assert scene.everything() == {".git/hooks": None}
    assert [file.read_bytes() for file in (tmp_path / "main/.git").iterdir()] == [b"mine"]


@pytest.mark.linux
@pytest.mark.native
def test_root_leaves_files_with_their_owners(scene):
    need(os.geteuid() == 0, "root")
    for path, user in {".": 1001, "edited": 1002, "d/removed": 1003}.items():
        os.chown(scene.root / path, user, user + 1000)

    def owners(*paths):
        return [(status.st_uid, status.st_gid) for status in (os.stat(scene.root / path) for path in paths)]

    scene.apply()
    assert owners("edited", "e", "e/f/added") == [(1002, 2002), (1001, 2001), (1001, 2001)]

    scene.take_back()
    assert owners("edited", "d/removed") == [(1002, 2002), (1003, 2003)]


APPLY_IN_SANDBOX = """
import sys, pathlib, pickle
from agy_fsm.workspace.writing.transfer import Refused
try:
    pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()).apply()
except Refused as refusal:
    print(type(refusal).__name__, refusal)
"""


def apply_with_mounts(scene, *mounts):
    bwrap = [program("bwrap"), "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    need(subprocess.run([*bwrap, "true"], capture_output=True).returncode == 0, "namespaces that bwrap can create")
    (pickled := scene.root.with_name("scene")).write_bytes(pickle.dumps(scene))
    command = [*bwrap, *mounts, sys.executable, "-c", APPLY_IN_SANDBOX, pickled]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


@pytest.mark.linux
@pytest.mark.parametrize(
    ("mount", "path", "said"),
    [
        ("--bind", "edited", "Refused edited: it is a mount point"),
        ("--bind", "was-folder", "Refused was-folder/inner: it is a mount point, or a folder that must go is one"),
        ("--ro-bind", "d", "Refused d/removed: its folder is read-only"),
    ],
)
def test_a_mount_in_the_way_is_a_clear_refusal(scene, mount, path, said):
    assert apply_with_mounts(scene, mount, scene.root / path, scene.root / path).startswith(said)
    assert scene.everything() == OLD


@pytest.mark.linux
@pytest.mark.native
def test_a_read_only_folder_is_a_clear_refusal(scene):
    (scene.root / "d").chmod(0o555)

    assert apply_with_mounts(scene) == "Refused d/removed: its folder is read-only"
    assert scene.everything() == OLD


@pytest.mark.linux
def test_files_in_a_mounted_folder_are_written(tmp_path):
    scene = Scene(tmp_path, {"m/a": b"old", "m/b": b"old"}, new := {"m/a": b"new", "m/c/d": b"new"})

    assert apply_with_mounts(scene, "--bind", scene.root / "m", scene.root / "m") == ""
    assert scene.everything() == new


@pytest.mark.linux
def test_a_full_store_is_refused_before_any_file_is_written(tmp_path):
    scene = Scene(tmp_path, old := {"a": b"old"}, {"a": b"x" * 100_000})

    assert apply_with_mounts(scene, "--size", "16384", "--tmpfs", scene.store).endswith("record: the disk is full")
    assert scene.everything() == old


@pytest.mark.git
@pytest.mark.parametrize(
    ("new", "later", "can_merge"),
    [
        ({"a": b"theirs\n"}, {}, True),
        ({"a": b"theirs\n", "folder/b": b"added"}, {"folder": b"a file"}, False),
        pytest.param({"A": b"theirs\n"}, {}, False, marks=pytest.mark.ignores_case),
    ],
)
def test_a_refusal_says_whether_a_merge_would_work(tmp_path, new, later, can_merge):
    scene = Scene(tmp_path, {"a": b"old\n"}, new)
    lay_out(scene.root, {"a": b"mine\n", **later})

    with pytest.raises(Refused) as refusal:
        scene.plan()

    assert isinstance(refusal.value, transfer.Mergeable) == can_merge
    with nullcontext() if can_merge else pytest.raises(Refused):
        scene.apply(merge=True)
