"""A fault at each file operation of a whole `apply`, `undo` or `discard`, and a store that is really full."""

import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from agy_fsm import api
from agy_fsm.runner.check import WorkspaceCheck
from agy_fsm.store.journals import JournalFolder
from agy_fsm.workspace.writing.transfer import Plan

from ..files import remove, repository
from ..host import GOOD, INIT, ROOT, Host
from ..needs import need, program
from ..workspace.faults import FAULTS, Death, before_each_operation

pytestmark = [pytest.mark.git, pytest.mark.sh]

OLD, NEW = {"edited": "old\n", "removed": "gone\n"}, {"edited": "newer\n", "d/added": "added\n"}
STRIDE = int(os.environ.get("AGY_FSM_FAULT_STRIDE", "17"))  # 1 tries every operation, and takes minutes
SAVED = "saved during the check\n"
# Each call, and the state in which it leaves the job.
CALLS = {
    "apply": (api.apply, "applied"),
    "passing check": (lambda run: api.apply(run, verify="true"), "applied"),
    "failing check": (lambda run: api.apply(run, verify="false"), "unapplied"),
    "undo": (api.undo, "unapplied"),
    "discard": (api.discard, "discarded"),
}


class Scene:
    """A job that is ready for the call, and can be put back to that."""

    def __init__(self, host, call, isolated=True):
        self.host, (self._call, self.goal), self.has_saved = host, CALLS[call], False
        repository(host.workspace, OLD)
        work = "echo newer > edited; rm removed; mkdir d; echo added > d/added"
        self.run = host.run([INIT, ("shell", work), *GOOD[1:]], *["--isolate"][:isolated])["run_id"]
        if (call == "undo") == isolated:
            host.call("apply" if isolated else "undo", self.run)
        for folder in (host.store, host.workspace):
            shutil.copytree(folder, folder.with_suffix(".kept"), symlinks=True)

    def reset(self):
        self.has_saved = False
        for folder in (self.host.store, self.host.workspace):
            remove(folder)
            shutil.copytree(folder.with_suffix(".kept"), folder, symlinks=True)

    def call(self):
        """What it said. Only a `Problem` in plain words may come of a fault."""
        try:
            return str(self._call(self.run).keys)
        except api.Problem as problem:
            assert "agy-fsm failed" not in problem.reason  # noqa: PT017
            return problem.reason

    def check(self, command, *_):
        """Stands for the check's process. The user saves one of the job's files during the one that fails."""
        if command == "false":
            with suppress(OSError), open(self.host.workspace / "edited", "a", newline="") as file:
                self.has_saved = bool(file.write(SAVED))
        return int(command == "false"), "", ""

    def true_state(self):
        self._status = api.status(self.run)
        state, now = self._status.keys["job_state"], texts_in(self.host.workspace)
        now["edited"] = now["edited"].replace(SAVED, "")
        if state == "unfinished":
            assert all(now.get(path) in (OLD.get(path), NEW.get(path)) for path in OLD | NEW)
        else:
            assert now == (NEW if state == "applied" else OLD), state
        return state

    def recover(self, said):
        """Follows `next`, or repeats a call that changed nothing."""
        if (state := self.true_state()) == "unfinished":
            assert not said.startswith("Nothing was changed")
            call = self._status.next.call
            if self.has_saved and call.verb == "apply":  # Its line is in the way, so the user has to choose.
                call = replace(call, verb="undo", arguments=call.arguments[:1])
            said += str(getattr(api, call.verb)(**dict(call.arguments)).keys)
        elif state != self.goal:
            said += self.call()
        assert self.true_state() == self.goal
        said += str(self._status.keys)
        said = said.replace("\\\\", "\\")  # as they were before `str` quoted the keys
        named = [folder for folder in self.host.store.glob("runs/*/set-aside-*") if str(folder) in said]
        kept = [text for folder in (self.host.workspace, *named) for text in texts_in(folder).values()]
        assert SAVED in "".join(kept) or not self.has_saved, said


def texts_in(root):
    files = (file for file in root.rglob("*") if ".git" not in file.parts and file.is_file())
    return {file.relative_to(root).as_posix(): file.read_text() for file in files}


@pytest.fixture(autouse=True)
def in_this_process(host):
    with mock.patch.dict(os.environ, host.env, clear=True), mock.patch.object(Plan, "outwait_caches"):
        yield


def survives(scene, fault, at):
    """False if the call has fewer operations than that."""
    raised, said = [], ""

    def strike(number):
        if error := FAULTS[fault](number, at):
            raised.append(error)
            raise error

    scene.reset()
    with mock.patch.object(WorkspaceCheck, "run", scene.check):
        try:
            with suppress(Death), before_each_operation(strike):
                said = scene.call()
            scene.recover(said)
        except Exception as error:
            error.add_note(f"The fault came at operation {at}, and the call said: {said}")
            raise
    return bool(raised)


@pytest.mark.parametrize("fault", ["one error", "errors from then on", "death"])
@pytest.mark.parametrize(("call", "isolated"), [*((call, True) for call in CALLS), ("undo", False)])
def test_job_state_is_true_and_next_finishes_after_a_fault_at_any_operation(host, call, isolated, fault):
    scene = Scene(host, call, isolated)

    operations = next(at for at in itertools.count(len(fault) % STRIDE, STRIDE) if not survives(scene, fault, at))

    assert operations > 20
    assert api.audit(scene.run).keys["agrees"]


@pytest.mark.parametrize("transition", ["roll-back", "write-back", "rolled-back"])
def test_a_save_during_a_failing_check_is_named_wherever_the_rollback_dies(host, transition):
    scene, append = Scene(host, "failing check"), JournalFolder.append

    def append_and_die(folder, offset, lines, digest):
        append(folder, offset, lines, digest)
        if f"({transition})".encode() in lines:
            raise Death

    with mock.patch.object(WorkspaceCheck, "run", scene.check):
        with mock.patch.object(JournalFolder, "append", append_and_die), pytest.raises(Death):
            scene.call()
        scene.recover("")


def on_a_full_store(folder, call):
    """Runs where the store is a small file system. Gives the call ever more room, and prints the states it leaves."""
    host = Host(Path(folder))
    host.store = Path(folder, "small/store")
    host.env["AGY_FSM_HOME"] = str(host.store)
    os.environ.update(host.env)
    scene, ballast = Scene(host, call), host.store.with_name("ballast")
    for pages in itertools.count(0, min(STRIDE, 3)):
        scene.reset()
        room = os.statvfs(host.store)
        ballast.write_bytes(bytes((room.f_bavail - pages) * room.f_frsize))
        with mock.patch.object(WorkspaceCheck, "run", scene.check):
            said = scene.call()
            print(scene.true_state())
            ballast.unlink()
            scene.recover(said)
        if "'status'" in said:
            return


@pytest.mark.linux
@pytest.mark.parametrize("call", CALLS)
def test_a_store_that_is_really_full(tmp_path, call):
    bwrap = [program("bwrap"), "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    need(subprocess.run([*bwrap, "true"], capture_output=True).returncode == 0, "namespaces that bwrap can create")
    (small := tmp_path / "full/small").mkdir(parents=True)
    script = f"from {__name__} import on_a_full_store; on_a_full_store({str(small.parent)!r}, {call!r})"

    command = [*bwrap, "--size", str(8 * 1024 * 1024), "--tmpfs", small, sys.executable, "-c", script]
    states = subprocess.check_output(command, cwd=ROOT, text=True).split()

    assert (len(states) > 1, states[-1]) == (True, CALLS[call][1])
