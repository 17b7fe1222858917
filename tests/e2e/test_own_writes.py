"""`undo` and `apply` from the command line, under signals, a full disk, root, and folders that resist.

tests/workspace/test_writing.py puts a fault at every file operation; these show that the command is built on that.
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ..files import lay_out, repository
from ..host import COMMAND, INIT
from ..needs import need, program
from .steps import EDITS, PLAN, doing

pytestmark = [pytest.mark.git, pytest.mark.sh]
MIDDLE = "".join(f"line {number}\n" for number in range(10))
PATHS = [f"d{number % 3}/f{number}" for number in range(12)]
BEFORE = dict.fromkeys(PATHS, f"old\n{MIDDLE}") | {"removed/file": "old\n"}
AFTER = dict.fromkeys(PATHS, f"new\n{MIDDLE}") | {"added/file": "new\n"}
CHANGE = f"rm -r removed; mkdir added; echo new > added/file; for f in d*/*; do printf 'new\\n{MIDDLE}' > $f; done"
# Acts right after the seventh swap, when some files are old and some new, and after each swap that follows.
MIDWAY = """
import itertools, os, pathlib, signal, threading
from agy_fsm.process import interrupts
from agy_fsm.runner.check import WorkspaceCheck
heard, stop = threading.Event(), WorkspaceCheck.stop
WorkspaceCheck.stop = lambda *arguments: (stop(*arguments), heard.set())
from agy_fsm.workspace.writing import replace
swap_in, numbers = replace.swap_in, itertools.count(1)

def swap_and_act(*arguments):
    displaced = swap_in(*arguments)
    if next(numbers) >= 7:
        {action}
    return displaced

replace.swap_in = swap_and_act
import agy_fsm.__main__
"""


def midway(action):
    return [sys.executable, "-c", MIDWAY.format(action=action)]


def texts_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


class Transfer:
    """A finished run, and a workspace in which the user has since added a line to every edited file."""

    def __init__(self, host, verb):
        self._host, self.verb, self.done = host, verb, ({"undo": "UNDONE", "apply": "APPLIED"}[verb], 0)
        repository(host.workspace, BEFORE)
        isolate = ["--isolate"] if verb == "apply" else []
        self.run_id = host.run(doing(("shell", CHANGE)), *EDITS, *isolate)["run_id"]
        sides = (BEFORE, AFTER) if verb == "apply" else (AFTER, BEFORE)
        self.start, self.end = ({**side, **{path: side[path] + "the user's\n" for path in PATHS}} for side in sides)
        lay_out(host.workspace, self.start)

    def call(self, **options):
        return self._host.call(self.verb, self.run_id, **options)

    def reverse(self):
        return self._host.call({"undo": "apply", "apply": "undo"}[self.verb], self.run_id)

    @property
    def now(self):
        return texts_in(self._host.workspace)

    def assert_a_repeat_finishes(self):
        assert (self.call().verdict, self.now) == (self.done, self.end)


@pytest.fixture(params=["undo", "apply"])
def transfer(request, host):
    return Transfer(host, request.param)


@pytest.mark.parametrize("name", ["Ctrl-C"] if os.name == "nt" else ["SIGINT", "SIGTERM"])
def test_a_signal_puts_every_file_back_and_says_how_to_finish_however_often_it_comes(transfer, name):
    signalling = "interrupts._handlers[-1](0)" if os.name == "nt" else f"signal.raise_signal(signal.{name})"

    reply = transfer.call(command=midway(f"{signalling}; heard.wait()"))

    assert (reply.verdict, transfer.now) == (("INTERRUPTED", 130), transfer.start)
    assert name in reply["reason"]
    assert reply["next"].endswith(f"{transfer.verb} {transfer.run_id}")
    transfer.assert_a_repeat_finishes()


@pytest.mark.parametrize("then", ["repeat", "reverse"])
def test_after_sigkill_every_file_is_whole_and_there_is_a_way_on_and_back(transfer, then):
    transfer.call(command=midway("os.kill(os.getpid(), 9)"))

    edited = {transfer.now[path] for path in PATHS}
    assert edited == {transfer.start[PATHS[0]], transfer.end[PATHS[0]]}
    if then == "repeat":
        transfer.assert_a_repeat_finishes()
    assert (transfer.reverse().code, transfer.now) == (0, transfer.start)


def test_a_save_after_the_file_was_read_is_kept(transfer):
    last = max(PATHS)
    saved = transfer.start[last] + "saved\n"

    reply = transfer.call(command=midway(f"pathlib.Path({last!r}).write_bytes({saved.encode()!r})"))

    assert (reply["status"], transfer.now) == ("REFUSED", transfer.start | {last: saved})
    assert f"{last}: it was saved meanwhile" in reply["reason"]
    transfer.end[last] += "saved\n"
    transfer.assert_a_repeat_finishes()


@pytest.mark.linux
def test_root_leaves_each_file_with_its_owner(host):
    need(os.geteuid() == 0, "root")
    repository(host.workspace, BEFORE)
    subprocess.run(["chown", "-R", "1001:2001", host.workspace], check=True)
    run_id = host.run(doing(("shell", CHANGE)), *EDITS)["run_id"]

    assert (host.call("undo", run_id).verdict, texts_in(host.workspace)) == (("UNDONE", 0), BEFORE)
    assert {(place.stat().st_uid, place.stat().st_gid) for place in host.workspace.rglob("*")} == {(1001, 2001)}


def sandbox(*options):
    bwrap = [program("bwrap"), "--dev-bind", "/", "/"]
    need(subprocess.run([*bwrap, "true"], capture_output=True).returncode == 0, "namespaces that bwrap can create")
    return [*bwrap, *map(str, options)]


@pytest.mark.linux
def test_a_read_only_folder_or_a_mount_is_named(host, transfer):
    folder, file = host.workspace / "d1", host.workspace / "d2/f2"
    folder.chmod(0o555)
    protected = transfer.call(command=[*sandbox("--cap-drop", "ALL"), *COMMAND])
    folder.chmod(0o755)
    mounted = transfer.call(command=[*sandbox("--bind", file, file), *COMMAND])

    assert (protected["status"], mounted["status"], transfer.now) == ("REFUSED", "REFUSED", transfer.start)
    assert "d1/f7: its folder is read-only" in protected["reason"]
    assert "d2/f2: it is a mount point" in mounted["reason"]
    transfer.assert_a_repeat_finishes()


class SmallDisk:
    """A file system of its own for the store. Only the commands that start with `enter` see it."""

    def __init__(self, holder, store):
        self.enter = [program("nsenter"), f"--target={holder}", "--mount", "--root", "--wd"]
        if os.readlink(f"/proc/{holder}/ns/user") != os.readlink("/proc/self/ns/user"):
            self.enter += ["--user", "--preserve-credentials"]
        self._top = f"/proc/{holder}/root{store}"

    def fill(self, but=0):
        self.empty()
        with open(f"{self._top}/ballast", "wb") as ballast:
            if size := max(0, shutil.disk_usage(self._top).free - but):
                os.posix_fallocate(ballast.fileno(), 0, size)

    def empty(self):
        with open(f"{self._top}/ballast", "wb"):
            pass


@contextmanager
def small_disk(host):
    host.store.mkdir()
    holding = [*sandbox("--size", 2**22, "--tmpfs", host.store), "sh", "-c", "echo $$; read -r _"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=host.workspace) as holder:
        disk, start = SmallDisk(int(holder.stdout.readline()), host.store), host.start
        host.start = lambda *words, command=COMMAND, **options: start(
            *words, command=[*disk.enter, *command], **options
        )
        yield disk


@pytest.mark.linux
@pytest.mark.parametrize("verb", ["undo", "apply"])
def test_wherever_the_store_runs_out_of_room_the_files_and_the_result_agree(host, verb):
    with small_disk(host) as disk:
        transfer, pages = Transfer(host, verb), 0
        while disk.fill(but=pages * 4096) or (reply := transfer.call()).code:
            assert transfer.now == transfer.start
            assert "full" in reply["reason"] or "No space left" in reply["reason"]
            pages += 1
        assert (pages > 2, reply.verdict, transfer.now) == (True, transfer.done, transfer.end)

        disk.empty()
        assert (transfer.reverse().code, transfer.now) == (0, transfer.start)


@pytest.mark.linux
def test_a_plan_run_whose_comparison_finds_the_store_full_is_no_success_and_is_compared_later(host):
    repository(host.workspace, {"a.txt": "mine\n"})
    large = f"{sys.executable} -c 'import os; print(os.urandom(200_000).hex())' | tee a.txt"
    with small_disk(host) as disk:
        call = host.hold([INIT, ("shell", large)], *PLAN)
        disk.fill(but=200_000)
        host.release()
        reply = call.reply()
        disk.empty()

        assert (reply.verdict, reply["changed_files"]) == (("ERROR", 1), "unknown")
        assert "No space left" in reply["reason"]
        assert host.call("undo", reply["run_id"]).verdict == ("UNDONE", 0)
    assert texts_in(host.workspace) == {"a.txt": "mine\n"}


@pytest.mark.linux
@pytest.mark.parametrize(("free", "untracked"), [(32 * 1024, 0), (2_000_000, 3_000_000)])
def test_a_run_whose_snapshot_finds_no_room_is_refused_before_agy_starts(host, free, untracked):
    lay_out(repository(host.workspace, {"a.txt": "mine\n"}), {"untracked": b"x" * untracked})
    with small_disk(host) as disk:
        disk.fill(but=free)
        reply = host.run([INIT, ("write", "a.txt", "agy's")], "--mode", "accept-edits")

    assert (reply["status"], "no room for a snapshot" in reply["reason"]) == ("INVALID_REQUEST", True)
    assert host.launches == []
