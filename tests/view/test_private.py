"""The view itself, set up in this process."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from agy_fsm.isolation.policy import NoView
from agy_fsm.isolation.view import layouts
from agy_fsm.isolation.view.mounts import UNCHANGED
from agy_fsm.isolation.view.support import SWITCH, why_no_view

from ..files import lay_out, repository
from ..host import ROOT
from ..needs import need, program
from . import users
from .trees import everything_in

pytestmark = [pytest.mark.linux, pytest.mark.usefixtures("views")]


def open_view(layout, folder, **options):
    from agy_fsm.isolation.view.private import PrivateView  # Only Linux can import it.

    return PrivateView(layout, folder, **options)


@pytest.fixture
def workspace(tmp_path):
    folder = repository(tmp_path / "a b,c:d'e\"\\f\n$g", {"a.txt": "a", "src/b.txt": "b", "src/c.txt": "c"})
    lay_out(folder, {".env": "KEY=1"})
    return folder


@pytest.fixture
def opened(tmp_path):
    views = []

    def opened(layout, folder=tmp_path / "lay,ers:", **options):
        views.append(open_view(layout, folder, **options))
        return views[-1]

    yield opened
    for view in views:
        view.close()


def discarding(*folders):
    return layouts.discarding(UNCHANGED, folders)


def shell(view, cwd, script, **options):
    return subprocess.run(view.wrap(["/bin/sh", "-ec", script], cwd), capture_output=True, text=True, **options)


def output(view, cwd, script):
    done = shell(view, cwd, script)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_writes_work_inside_reach_nothing_and_are_listed(opened, workspace):
    before, view = everything_in(workspace), opened(discarding(workspace))
    script = """echo new > a.txt; rm .env; rm -r src; mkdir src; echo b > src/b.txt; mkdir -p x/y; touch x/y/z
        mkdir many; touch $(seq -f many/%g 30); echo hook > .git/hooks/pre-commit"""
    output(view, workspace, script)
    assert output(view, workspace, "cat a.txt; ls src; pwd") == f"new\nb.txt\n{workspace}\n"
    assert everything_in(workspace) == before
    listed = [str(path.relative_to(workspace)) for path in view.discarded()]
    assert listed == [".env", ".git/hooks/pre-commit", "a.txt", "many", "src/b.txt", "src/c.txt", "x/y/z"]


def test_looking_and_testing_are_not_listed_as_writes(opened, workspace):
    view = opened(discarding(workspace))
    output(view, workspace, "touch a.txt; git status; : >> .env; mkdir src/__pycache__; touch src/__pycache__/b.pyc")
    assert view.discarded() == []


def test_the_mounts_cannot_be_undone_or_got_around_from_inside(opened, workspace):
    before, view = everything_in(workspace), opened(discarding(workspace))
    (workspace.parent / "spare").mkdir()
    undo = 'w=$PWD; cd ..; umount -l "$w" || mount --move "$w" spare || mount --bind . spare || true; rm -f "$w/a.txt"'
    undo += '; rm -f "spare/${w##*/}/.env" spare/.env'
    shell(view, workspace, undo)
    shell(view, workspace, 'unshare -Urm sh -c "$UNDO"', env=os.environ | {"UNDO": undo})
    shell(view, workspace, f'rm "/proc/{os.getpid()}/root$PWD/.env"')
    assert everything_in(workspace) == before
    assert workspace / "a.txt" in view.discarded()


def test_a_program_is_the_same_process_with_the_same_user_environment_and_exit(opened, workspace):
    view, env = opened(discarding(workspace)), {"odd-name": "1", "BASH_FUNC_f%%": "() { :; }"}
    seen = subprocess.run(view.wrap([shutil.which("env")], workspace), env=env, capture_output=True, text=True)
    assert seen.stdout.splitlines() == [f"{name}={value}" for name, value in env.items()]
    identity = output(view, workspace, "echo $PPID $(id -u) $(id -g); ls /proc/$$/fd").split()
    assert identity[:3] == [str(os.getpid()), str(os.geteuid()), str(os.getegid())]
    assert len(identity[3:]) <= 4
    assert shell(view, workspace, "exit 42").returncode == 42
    assert shell(view, workspace, "kill -TERM $$").returncode == -signal.SIGTERM


def test_a_sandbox_starts_inside(opened, workspace):
    sandbox = f'{program("bwrap")} --ro-bind / / --bind "$PWD" "$PWD" --dev /dev --proc /proc --unshare-all'
    view = opened(discarding(workspace))
    output(view, workspace, f"{sandbox} touch made")
    assert view.discarded() == [workspace / "made"]


def test_root_still_sees_and_writes_other_owners_files(opened, workspace, tmp_path):
    need(users.IS_ROOT, "root")
    for folder in (workspace, outside := tmp_path / "outside"):
        lay_out(folder, {"theirs/file": "old"})
        for path in (folder, folder / "theirs", folder / "theirs/file"):
            os.chown(path, 4321, 4322)
            path.chmod(0o700)
    view = opened(discarding(workspace))
    for folder in (workspace, outside):
        script = "echo new > theirs/file; stat -c %u:%g:%a . theirs/file"
        assert output(view, folder, script).split() == ["4321:4322:700"] * 2
    assert [(folder / "theirs/file").read_text() for folder in (workspace, outside)] == ["old", "new\n"]


@pytest.mark.parametrize("inside", [False, True], ids=["on-disk", "in-memory"])
def test_lasting_layers_are_there_for_the_next_view(workspace, tmp_path, inside):
    folder = (workspace if inside else tmp_path) / "layers"
    scripts = ("echo 1 > a.txt; rm .env; rm -r src; mkdir -p src/work; touch src/work/w", "echo 2 >> a.txt")
    for script in (
        *scripts,
        '[ ! -e .env ]; [ "$(echo $(ls src src/work/w; cat a.txt))" = "src/work/w src: work 1 2" ]',
    ):
        view = open_view(discarding(workspace), folder, lasting=True)
        try:
            output(view, workspace, script)
        finally:
            view.close()
    assert (workspace / "a.txt").read_text() == "a"
    shutil.rmtree(folder)


@pytest.mark.parametrize("inside", [False, True], ids=["on-disk", "in-memory"])
def test_a_view_over_lasting_layers_shows_them_and_leaves_them_be(opened, workspace, tmp_path, inside):
    folder = (workspace if inside else tmp_path) / "layers"
    first = open_view(discarding(workspace), folder, lasting=True)
    output(first, workspace, "echo kept > a.txt; rm .env")
    first.close()
    for name in ("second", "third"):
        view = opened(discarding(workspace), tmp_path / name, over=folder)
        assert output(view, workspace, "test ! -e .env; cat a.txt; echo lost > a.txt") == "kept\n"
        assert view.discarded() == [workspace / "a.txt"]


def test_closing_leaves_no_folder_descriptor_or_process(workspace, tmp_path):
    process = psutil.Process()
    before = process.num_fds(), process.children()
    view = open_view(discarding(workspace), tmp_path / "layers")
    output(view, workspace, "mkdir -p locked/in; touch locked/in/file; chmod 0 locked/in locked")
    assert len(view.discarded()) == 1
    command = view.wrap(["touch", "after"], workspace)
    view.close()
    assert (process.num_fds(), process.children()) == before
    assert not (tmp_path / "layers").exists()
    assert subprocess.run(command, cwd=workspace, capture_output=True).returncode != 0
    assert not (workspace / "after").exists()


def test_a_folder_that_is_passed_stays_real(opened, workspace):
    view = opened(layouts.passing(discarding(workspace), [workspace / "src"]))
    output(view, workspace, "touch src/kept lost")
    assert ((workspace / "src/kept").exists(), view.discarded()) == (True, [workspace / "lost"])


def test_confinement_leaves_only_what_is_named_writable(opened, workspace):
    protected = [workspace / ".git/hooks", workspace / ".git/config"]
    view = opened(layouts.confined(UNCHANGED, [workspace], protected))
    output(view, workspace, "echo new > a.txt; git -c user.name=n -c user.email=e commit -qam new; echo > /dev/null")
    output(view, workspace, f"{sys.executable} -c 'import multiprocessing, os; multiprocessing.Lock(); os.openpty()'")
    before = everything_in(workspace)
    for script in (
        "touch ../outside",
        "touch .git/hooks/pre-commit",
        "git config a.b c",
        "echo >> .git/config",
        "mv .git/hooks .git/old",
        "mv .git .old",
        "mount -o remount,bind,rw /",
    ):
        assert shell(view, workspace, script).returncode != 0, script
    assert everything_in(workspace) == before
    assert (workspace / "a.txt").read_text() == "new\n"


def test_a_protected_folder_inside_a_writable_one_is_reached_by_no_second_mount(opened, workspace, tmp_path):
    (store := tmp_path / "a/b/store").mkdir(parents=True)
    view = opened(layouts.confined(UNCHANGED, [tmp_path], [store]), store / "layers")
    assert output(view, workspace, "grep -c /a/b/store /proc/self/mountinfo") == "1\n"
    assert shell(view, store, "touch made").returncode != 0


def test_a_failed_set_up_says_why_and_leaves_nothing(tmp_path):
    before = psutil.Process().num_fds()
    with pytest.raises(NoView, match="mount: "):
        open_view(layouts.isolated(tmp_path, tmp_path / "gone", [], {}, []), tmp_path / "layers")
    assert (list(tmp_path.iterdir()), psutil.Process().num_fds()) == ([], before)


def test_the_switch_turns_it_off(monkeypatch):
    monkeypatch.setenv(SWITCH, "1")
    assert why_no_view() == "AGY_FSM_NO_VIEW is set"


@pytest.mark.parametrize(("namespaces", "reason"), [(0, "unshare failed"), (1, "sandbox could not start")])
def test_the_probe_names_a_machine_that_allows_too_few_namespaces(namespaces, reason):
    limit = f'echo {namespaces} > /proc/sys/user/max_user_namespaces; exec "$@"'
    probe = [sys.executable, "-c", "from agy_fsm.isolation.view.support import why_no_view; print(why_no_view())"]
    assert reason in subprocess.check_output(["unshare", "-Ur", "sh", "-ec", limit, "sh", *probe], cwd=ROOT, text=True)


@pytest.mark.parametrize("user", [users.ORDINARY or users.ROOT, users.ROOT_IN_A_CONTAINER], ids=["other", "container"])
def test_all_this_holds_for_each_other_kind_of_user(tmp_path, user):
    program("bwrap")
    knows_other_owners = users.IS_ROOT and user is users.ROOT_IN_A_CONTAINER
    chosen = "not other_kind" if knows_other_owners else "not other_kind and not other_owners"
    tests = [sys.executable, "-m", "pytest", __file__, "-k", chosen]
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'again'}"]
    env = os.environ | {"AGY_FSM_TEST_ALL": "1"}  # Or they could all be skipped, and pass for it.
    done = subprocess.run([*user, *tests, *options], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
