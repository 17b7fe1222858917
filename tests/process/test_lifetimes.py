"""Trees, doorbells and locks leave nothing behind in the process that used them, and touch nothing else of it."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import filelock
import psutil
import pytest

from agy_fsm import files
from agy_fsm.process.detached import start_detached
from agy_fsm.process.interrupts import Doorbell, ring
from agy_fsm.process.tree import Tree, run_briefly, shell_command
from agy_fsm.runner.check import WorkspaceCheck, follow
from agy_fsm.workspace import git

from ..host import PATIENCE, ROOT, until
from ..leftovers import holdings

SLEEP = "import time; time.sleep(300)"
# Prints the pid of a child that has left its session and ignores SIGTERM, and then its own parent's.
FAMILY = """trap '' TERM; setsid {} sleep 300 & echo $! $PPID; wait"""


def python(code):
    return [sys.executable, "-IS", "-c", code]


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def nothing_is_left():
    before = holdings()
    yield
    assert holdings() == before


def grow(folder, environment="env -i"):
    """A running tree, its stubborn child, and its keeper."""
    tree = Tree().start(["/bin/sh", "-c", FAMILY.format(environment)], folder, os.environ, PATIENCE)
    child, keeper = (psutil.Process(int(pid)) for pid in tree.stdout.read(100).split())
    until(lambda: child.name() == "sleep")
    return tree, child, keeper


def test_a_brief_run_that_answers_is_late_or_cannot_start(tmp_path):
    assert run_briefly(python("print('yes', end='')"), os.environ, PATIENCE) == (0, "yes")
    assert run_briefly(python(SLEEP), os.environ, 0.05).code is None
    with pytest.raises(FileNotFoundError):
        run_briefly([str(tmp_path / "missing")], os.environ, PATIENCE)
    with pytest.raises((FileNotFoundError, NotADirectoryError)):
        Tree().start(python(""), tmp_path / "missing", os.environ, PATIENCE)


@pytest.mark.parametrize(("code", "limit", "expired"), [(SLEEP, 0.05, True), ("", PATIENCE, False)])
def test_expired_tells_a_deadline_from_an_exit(tmp_path, code, limit, expired):
    with closing(Tree().start(python(code), tmp_path, os.environ, limit)) as tree:
        tree.wait_for_start()
        tree.wait_for_exit()

    assert (tree.expired, tree.cut_short, tree.stopped) == (expired, expired, False)


def test_a_check_that_had_finished_when_we_asked_it_to_stop_keeps_its_result(tmp_path):
    tree = Tree(merge_output=True).start(python("print('passed')"), tmp_path, os.environ, PATIENCE)
    tree.wait_for_exit()

    tree.terminate()

    assert follow(tree) == (0, "passed")


@pytest.mark.posix
def test_a_check_that_exits_0_because_someone_signalled_its_keeper_has_not_passed(tmp_path):
    command = "trap 'exit 0' TERM; kill $PPID; sleep 300 & wait"

    with pytest.raises(ChildProcessError):
        follow(Tree(merge_output=True).start(shell_command(command), tmp_path, os.environ, PATIENCE))


@pytest.mark.posix
@pytest.mark.parametrize("ending", ["exit", "kill -KILL $PPID; exec sleep 300"])
def test_without_a_subreaper_an_orphan_whose_environment_is_hidden_is_found_by_its_session(monkeypatch, ending):
    monkeypatch.setenv("AGY_FSM_NO_SUBREAPER", "1")
    shell = ["/bin/sh", "-c", f"(sleep 300 & echo $!); read go; {ending}"]
    # As on macOS, the program outlives its keeper.
    outlive = "from agy_fsm.process import keeper; keeper.prctl(keeper.PR_SET_PDEATHSIG, 0)"
    command = [sys.executable, "-c", f"import os; {outlive}; os.execve('/bin/sh', {shell}, {{}})"]

    with subprocess.Popen(python("input()"), stdin=subprocess.PIPE) as bystander:
        with closing(Tree().start(command, ROOT, os.environ, PATIENCE)) as tree:
            tree.wait_for_start()
            orphan = psutil.Process(int(tree.stdout.read(100)))
            tree.stdin.close()
            tree.wait_for_exit()
            tree.wait_until_empty()

        assert (has_ended(orphan), bystander.poll()) == (True, None)
        bystander.communicate(b"\n")


def test_a_check_of_several_lines_is_run_to_its_last(tmp_path):
    tree = Tree(merge_output=True).start(shell_command("echo one\n\nexit 3\n"), tmp_path, os.environ, PATIENCE)

    assert follow(tree).code == 3


def test_a_tree_that_is_never_started_leaves_nothing():
    tree = Tree()

    tree.close()

    assert tree.wait_until_empty() == (0, 0)


def test_the_program_gets_an_environment_larger_than_a_pipe_holds():
    large = {f"LARGE_{number}": "é" * 10_000 for number in range(8)}
    code = "import os; print(sum(len(value) for name, value in os.environ.items() if 'LARGE_' in name), end='')"

    assert run_briefly(python(code), os.environ | large, PATIENCE) == (0, "80000")


def test_a_git_that_hangs_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(git, "_program", lambda: sys.executable)
    monkeypatch.setattr(git, "_LONG_PATHS", ())
    monkeypatch.setattr(git, "TIME_LIMIT", 1)

    with pytest.raises(git.Uncomparable, match="more than 1s"):
        git.git("-c", SLEEP, cwd=tmp_path)


def test_closing_ends_the_tree_and_frees_whoever_waits_on_it(tmp_path):
    tree = Tree().start(python(SLEEP), tmp_path, os.environ, PATIENCE)
    tree.wait_for_start()
    waiters = [threading.Thread(target=tree.wait_for_exit), threading.Thread(target=tree.stdout.read, args=[1])]
    for waiter in waiters:
        waiter.start()

    tree.close()
    tree.close()
    tree.terminate()
    tree.kill()

    for waiter in waiters:
        waiter.join()
    assert (tree.stopped, tree.stdout.read(1), tree.wait_until_empty()[1]) == (True, b"", 0)


@pytest.mark.linux
def test_closing_frees_a_reader_whose_pipe_a_stranger_holds(tmp_path):
    tree, child, _ = grow(tmp_path)
    reader = threading.Thread(target=tree.stdout.read, args=[1])
    with open(f"/proc/{child.pid}/fd/1", "wb"):
        reader.start()
        tree.close()
        reader.join(PATIENCE)

        assert not reader.is_alive()


@pytest.mark.linux
@pytest.mark.parametrize("victims", [["keeper"], ["guardian"], ["keeper", "guardian"]], ids="+".join)
def test_a_dead_keepers_orphans_are_ended_and_nobody_else(tmp_path, victims):
    tree, child, keeper = grow(tmp_path, "env -i" if len(victims) == 1 else "")
    neighbour, neighbours_child, _ = grow(tmp_path)
    targets = [{"keeper": keeper, "guardian": keeper.parent()}[victim] for victim in victims]
    with closing(tree), closing(neighbour), subprocess.Popen(["sleep", "300"], start_new_session=True) as bystander:
        for signum in (signal.SIGSTOP, signal.SIGKILL):
            for target in targets:
                target.send_signal(signum)

        outcome = tree.wait_for_exit(), tree.wait_until_empty()[1], has_ended(child)
        spared = bystander.poll() is None, not has_ended(neighbours_child)
        bystander.kill()

    assert (outcome, spared) == ((None, 0, True), (True, True))


@pytest.mark.linux
def test_kill_ends_a_tree_whose_keeper_is_frozen(tmp_path):
    tree, child, keeper = grow(tmp_path)
    with closing(tree):
        os.killpg(os.getpgid(keeper.pid), signal.SIGSTOP)

        tree.kill()

        assert (tree.wait_until_empty()[1], has_ended(child)) == (0, True)


def test_a_detached_process_is_no_child_to_collect():
    with start_detached(python("print(input().upper())")) as process:
        with process.stdin:
            process.stdin.write(b"hello\n")

        assert process.stdout.readline().strip() == b"HELLO"
        process.wait()


def test_a_doorbell_rings_until_it_is_closed(tmp_path):
    heard = queue.SimpleQueue()
    with closing(Doorbell(tmp_path / "bell", heard.put)) as bell:
        for _ in range(2):
            ring(tmp_path / "bell")
            assert heard.get(timeout=PATIENCE) == "the cancel command"
    bell.close()

    with pytest.raises(FileNotFoundError):
        ring(tmp_path / "bell")
    assert heard.empty()


def test_our_locks_and_the_first_releases_exclude_each_other(tmp_path):
    ours = files.hold(lock := tmp_path / "lock")
    with open(lock, "rb") as theirs:
        assert files.is_held(lock)
        assert not filelock.lock_descriptor(theirs.fileno(), blocking=False)

        files.release(ours)
        assert not files.is_held(lock)

        assert filelock.lock_descriptor(theirs.fileno(), blocking=False)
        assert files.is_held(lock)


@pytest.mark.linux
def test_the_host_is_the_nearest_ancestor_that_is_no_shell_or_launcher(tmp_path):
    question = "import sys; from agy_fsm.process.caller import *; print(host_program(), user_name(), *sys.modules)"
    (tmp_path / "call_agy.py").write_text(
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {question!r}])"
    )
    host = shutil.copy("/bin/sh", tmp_path / "my-host")
    command = [host, "-c", """sh -c '"$0" call_agy.py; true' "$0"; true""", sys.executable]

    printed = subprocess.check_output(command, cwd=tmp_path, env={"PYTHONPATH": ROOT, "USER": "other"}, text=True)

    name, user, *modules = printed.split()
    assert (name, user) == ("my-host", psutil.Process().username())
    assert "psutil" not in modules


@pytest.mark.windows
def test_a_check_in_a_share_that_no_drive_leads_to_runs_there_and_keeps_its_text_and_code(tmp_path, monkeypatch):
    monkeypatch.setattr("agy_fsm.process.job_tree.on_a_drive", lambda _: None)  # The tests have no share.
    (folder := tmp_path.resolve() / "R&D (new)").mkdir()
    command = f'"{sys.executable}" -c "import os; print(os.getcwd(), 1 != 2)" & exit 3'

    assert WorkspaceCheck().run(command, PATIENCE, folder) == (3, "", f"{folder} True")
