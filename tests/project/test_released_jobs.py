"""The jobs that each release applied and undid keep their state. The tests make the store with that very commit."""

import pytest

from ..e2e.steps import DIRTY, blocked_after, dirty_repository, doing, edit, resume
from ..host import until
from .releases import FIRST, SECOND, calling

pytestmark = [pytest.mark.git, pytest.mark.posix]
either_release = pytest.mark.parametrize("old", [FIRST, SECOND], indirect=True)
second_release = pytest.mark.parametrize("old", [SECOND], indirect=True)


@pytest.fixture
def old(request, host, tmp_path_factory):
    dirty_repository(host.workspace)
    return calling(request.param, tmp_path_factory)


def text(host):
    return (host.workspace / "a.txt").read_text()


def state(host, run):
    assert host.call("audit", run["run_id"]).code == 0
    return host.call("status", run["run_id"])["job_state"]


@either_release
@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
@pytest.mark.parametrize("commands", [["apply"], ["apply", "undo"], ["apply", "undo", "apply"]], ids="-".join)
def test_a_job_is_where_the_release_left_it(host, old, isolate, commands):
    run, is_applied = host.run(doing(edit(3, "agy")), *isolate, **old), commands[-1] == "apply"
    for command in commands:
        host.call(command, run["run_id"], **old)

    assert state(host, run) == ("applied" if is_applied else "unapplied")
    reversed_ = host.call("undo" if is_applied else "apply", run["run_id"])
    assert (reversed_["changed_files"], "agy" in text(host)) == ("1", not is_applied)
    assert state(host, run) == ("unapplied" if is_applied else "applied")


@either_release
def test_a_job_that_a_later_one_brought_along(host, old):
    first = host.run(doing(edit(3, "one")), "--isolate", **old)
    host.script(doing(edit(20, "two")))
    second = host.call("resume", first["run_id"], "Go on.", **old)
    host.call("apply", second["run_id"], **old)

    assert (state(host, first), state(host, second)) == ("applied", "applied")
    assert (host.call("undo", second["run_id"])["status"], text(host)) == ("UNDONE", DIRTY)
    assert [host.call("discard", run["run_id"])["status"] for run in (second, first)] == ["DISCARDED"] * 2
    assert (state(host, first), [*host.store.rglob("vault")]) == ("discarded", [])


@either_release
def test_a_resume_goes_on_from_an_undone_job(host, old):
    first = host.run(blocked_after(edit(3, "one")), **old)
    host.call("undo", first["run_id"], **old)

    second = resume(host, first, doing(edit(20, "two")))

    assert (second["job_state"], second["changed_files"]) == ("applied", "1")
    assert (host.call("undo", second["run_id"])["status"], text(host)) == ("UNDONE", DIRTY)


@second_release
def test_a_merge_and_a_formatters_work_are_undone(host, old):
    run = host.run(doing(edit(3, "agy"), ("write", "new.txt", "x")), "--isolate", **old)
    (host.workspace / "a.txt").write_text(mine := DIRTY.replace("line 3\n", "mine\n"))
    host.call("apply", run["run_id"], "--merge", "--verify", "echo formatted | tee new.txt src/b.txt", **old)

    undone = host.call("undo", run["run_id"])

    assert (text(host), (host.workspace / "new.txt").exists()) == (mine, False)
    assert undone["still_changed"].startswith("src/b.txt")


@second_release
@pytest.mark.parametrize(("command", "ends"), [("apply", "applied"), ("undo", "unapplied")])
def test_a_killed_apply_is_unfinished(host, old, command, ends):
    run, started = host.run(doing(edit(3, "agy")), "--isolate", **old), host.folder / "started"
    call = host.start("apply", run["run_id"], "--verify", f"touch '{started}'; sleep 100", **old)
    until(started.exists)
    call.kill()
    call.wait()

    assert state(host, run) == "unfinished"
    assert (host.call(command, run["run_id"])["job_state"], "agy" in text(host)) == (ends, ends == "applied")


@second_release
def test_an_export_of_the_release_passes_and_so_does_a_new_one_of_its_job(host, old):
    run = host.run(doing(edit(3, "agy")), "--isolate", **old)
    host.call("apply", run["run_id"], **old)

    for name, caller in {"old": old, "new": {}}.items():
        export = host.call("export", run["run_id"], "-o", host.folder / name, **caller)
        assert host.call("audit", host.folder / name, "--sha256", export["statement_sha256"]).code == 0
    assert export["job_state"] == "applied"
