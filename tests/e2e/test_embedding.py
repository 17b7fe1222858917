"""A program that calls the API from its own threads is left as it was, however many runs it makes."""

import os
import signal
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from agy_fsm import api, files
from agy_fsm.machine.events import Identified
from agy_fsm.problem import invalid
from agy_fsm.runner import probe

from ..files import git, repository
from ..host import GOOD, HANG, INIT, PATIENCE, failure, until
from ..leftovers import holdings

THREADS = 5


class CancelsAtOnce(api.Observer):
    def may_cancel(self, cancel):
        cancel("the embedder")


class CancelsMidway(api.Observer):
    def may_cancel(self, cancel):
        self._cancel = cancel

    def saw(self, event, taken, summary):
        if isinstance(event, Identified):
            self._cancel("the embedder")


class Breaks(api.Observer):
    def saw(self, event, taken, summary):
        if isinstance(event, Identified):
            raise RuntimeError("the embedder's own fault")


# Each way in which a run can go: agy's steps, the options, the observer, and the status.
KINDS = [
    (GOOD, {}, api.Observer, "SUCCESS"),
    (GOOD, {"verify": "exit 0"}, api.Observer, "SUCCESS"),
    (GOOD, {"verify": "exit 1"}, api.Observer, "VERIFY_FAILED"),
    (GOOD, {"detach": True}, api.Observer, "SUCCESS"),
    (GOOD, {"agy_binary": "./nothing"}, api.Observer, "AGY_NOT_FOUND"),
    (GOOD, {}, CancelsAtOnce, "INTERRUPTED"),
    ([("ignore_sigterm",), INIT, HANG], {}, CancelsMidway, "INTERRUPTED"),
    ([INIT, HANG], {}, Breaks, "ERROR"),
    ([INIT, HANG], {"timeout": "200ms", "wrapper_timeout": "300ms"}, api.Observer, "TIMEOUT"),
    (failure("unknown agent"), {}, api.Observer, "ERROR"),
]


def state_of_this_process():
    wake_up = signal.set_wakeup_fd(-1)
    signal.set_wakeup_fd(wake_up)
    environment = {**os.environ, "PYTEST_CURRENT_TEST": ""}
    return {**holdings(), "wake-up": wake_up, "folder": os.getcwd(), "environment": environment}


@pytest.fixture(autouse=True)
def nothing_is_left(host):
    with mock.patch.dict(os.environ, host.env, clear=True), mock.patch("tempfile.tempdir", str(host.temp)):
        before = state_of_this_process()
        yield
        assert state_of_this_process() == before
    assert host.survivors() == []
    stored = [file for file in host.store.rglob("*") if file.is_file()]
    until(lambda: not any(map(files.is_held, stored)))  # A detached run lets go just after its verdict.


def in_threads(work, items):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


class Overtaking(api.Observer):
    """Cancels in the middle of the set-up, which then goes on and ends while the run is being published."""

    def __init__(self, monkeypatch, step, fault=None):
        self._fault, self._publishing = fault, threading.Event()
        self._write = probe.write_artifact
        monkeypatch.setattr(step, self._hold_up)
        monkeypatch.setattr(probe, "write_artifact", self._write_and_let_go)

    def may_cancel(self, cancel):
        self._cancel = cancel

    def _hold_up(self, *_):
        self._set_up = threading.current_thread()
        self._cancel("the embedder")
        assert self._publishing.wait(PATIENCE)
        if self._fault:
            raise self._fault

    def _write_and_let_go(self, *arguments):
        artifact = self._write(*arguments)
        if not self._publishing.is_set():
            self._publishing.set()
            self._set_up.join(PATIENCE)
        return artifact


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("agy_fsm.runner.probe.clear", invalid("The same signal killed the probe of agy's version.")),
        ("agy_fsm.agy.host.check_loopback", OSError("too late")),
        ("agy_fsm.agy.host.check_loopback", None),  # It goes on to make a prompt with a map of the workspace.
    ],
)
@pytest.mark.git
def test_a_set_up_that_a_cancel_overtook_spoils_neither_handoff_nor_receipt(host, monkeypatch, step, fault):
    options = {"workspace": str(repository(host.workspace, {"a.txt": ""})), "mode": "accept-edits"}

    keys = api.run("Do it.", options, observer=Overtaking(monkeypatch, step, fault)).keys

    assert (keys["status"], "output_path" in keys, host.launches) == ("INTERRUPTED", True, [])
    assert (audit := api.audit(keys["run_id"]).keys)["agrees"], audit["reason"]


def test_a_hundred_runs(host):
    for steps, options, observer, status in KINDS:

        def run(_, options=options, observer=observer):
            reply = api.run("Do it.", {"workspace": str(host.workspace), **options}, observer=observer())
            return api.wait(reply.keys["run_id"]).keys["status"]

        host.script(steps)
        assert Counter(in_threads(run, range(10))) == {status: 10}, (options, observer)

    assert len(list(host.store.rglob("receipt.md"))) == 100


@pytest.mark.git
@pytest.mark.sh
@pytest.mark.parametrize("view", ["as the machine allows", "none"])
def test_whole_jobs(host, view):
    host.script([INIT, ("write", "a.txt", "agy's\n"), *GOOD[1:]])
    workspaces = [repository(host.folder / f"project-{number}", {"a.txt": "mine\n"}) for number in range(THREADS)]

    def job(workspace):
        options = {"workspace": str(workspace), "mode": "accept-edits", "isolate": True, "verify": "grep agy a.txt"}
        run = api.run("Do it.", options).keys["run_id"]
        replies = api.resume(run, "Again.", {"no_verify": True}), api.apply(run, verify="grep agy a.txt"), api.undo(run)
        with pytest.raises(api.Problem):
            api.diff("no such run")
        return *(reply.keys["status"] for reply in replies), git(workspace, "status", "--short")

    with mock.patch.dict(os.environ, AGY_FSM_NO_VIEW="1" if view == "none" else ""):
        assert set(in_threads(job, workspaces)) == {("SUCCESS", "APPLIED", "UNDONE", b"")}


@pytest.mark.posix
def test_next_runs_us_and_not_the_program_that_embeds_us(host):
    run = host.run([INIT, ("result", {"finished_reason": "print_timeout"})])
    program = f"from agy_fsm import api; print('next=' + api.status({run['run_id']!r}).keys['next'])"

    embedded = host.call(command=[sys.executable, "-c", program])

    assert " -m agy_fsm resume " in embedded["next"]
