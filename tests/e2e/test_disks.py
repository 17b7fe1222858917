"""Whole jobs on whatever disk and platform the tests run on. Every step here works in `sh` and in `cmd.exe`."""

import os
import re
import sys
from pathlib import Path

import pytest

from agy_fsm import paths
from agy_fsm.isolation.view.policies import _git_dirs_that_track
from agy_fsm.jobs.lent_folders import LentFolders
from agy_fsm.workspace.changes import Changes

from ..files import git, lay_out, repository
from ..host import GOOD, INIT
from .steps import EDITS, LINES, PLAN, blocked_after, doing, python

pytestmark = pytest.mark.git
SUCCESS, UNDONE, APPLIED = ("SUCCESS", 0), ("UNDONE", 0), ("APPLIED", 0)
LONG_NAME = "a-folder-with-a-long-name" * 2


def everything(folder):
    """Each file outside .git, under the name that its folder lists."""
    folder = paths.unlimited(folder)
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text("utf-8") for name, path in found.items() if not name.startswith(".git/")}


def renaming(*pairs):
    """Through a third name, since some disks take a rename of case for no change."""
    return "shell", python(*(f"os.rename({old!a}, 'third'); os.rename('third', {new!a})" for old, new in pairs))


BEFORE = {
    ".gitignore": "*.log\n",
    "Button.js": LINES,
    "Edited.js": "old\n",
    "Src/Ui/a.txt": "a\n",
    "caf\u00e9.txt": "menu\n",
}
RENAMES = {
    "Button.js": "button.js",
    "Edited.js": "edited.js",
    "Notes.md": "notes.md",
    "Src/Ui": "Src/ui",
    "Src": "src",
    "caf\u00e9.txt": "cafe\u0301.txt",
}
AFTER = {
    ".gitignore": "*.log\n",
    "button.js": LINES,
    "edited.js": "new\n",
    "notes.md": "untracked\n",
    "src/ui/a.txt": "a\n",
    "cafe\u0301.txt": "menu\n",
}


@pytest.mark.parametrize("isolate", [False, True], ids=["in place", "isolated"])
def test_renames_of_spelling_alone_are_seen_applied_and_undone_exactly(host, isolate):
    lay_out(repository(host.workspace, BEFORE), {"Notes.md": "untracked\n"})
    before = everything(host.workspace)

    steps = doing(renaming(*RENAMES.items()), ("write", "edited.js", "new\n"))
    reply = host.run(steps, *EDITS, *["--isolate"] * isolate)

    assert (reply.verdict, reply.warnings) == (SUCCESS, set())
    assert "rename from Button.js\nrename to button.js\n" in host.call("diff", reply["run_id"]).stdout
    if isolate:
        assert everything(host.workspace) == before
        assert host.call("apply", reply["run_id"]).verdict == APPLIED
    assert everything(host.workspace) == AFTER
    assert host.call("undo", reply["run_id"]).verdict == UNDONE
    assert everything(host.workspace) == before


def test_a_failed_check_takes_back_a_rename_of_case_and_a_passing_one_keeps_it(host):
    before = everything(repository(host.workspace, {"Button.js": "old\n"}))
    steps = doing(renaming(("Button.js", "button.js")), ("write", "button.js", "new\n"))
    run = host.run(steps, *EDITS, "--isolate")["run_id"]

    assert host.call("apply", run, "--verify", "exit 3")["status"] == "VERIFY_FAILED"
    assert everything(host.workspace) == before

    assert host.call("apply", run, "--verify", python("assert 'button.js' in os.listdir()")).verdict == APPLIED
    assert everything(host.workspace) == {"button.js": "new\n"}


@pytest.mark.ignores_case
def test_a_renamed_folder_keeps_its_ignored_files_and_the_users_own_spelling_is_no_change(host):
    lay_out(repository(host.workspace, BEFORE), {"Src/mine.log": "ignored\n"})
    rename(host.workspace, "Button.js", "BUTTON.js")
    before = everything(host.workspace)

    reply = host.run(doing(renaming(("Src", "src")), ("write", "BUTTON.js", "new\n")), *EDITS)

    assert (reply.verdict, reply.warnings) == (SUCCESS, set())
    named = re.findall("(?m)^diff --git (.*)", host.call("diff", reply["run_id"]).stdout)
    assert named == ["a/BUTTON.js b/BUTTON.js", "a/Src/Ui/a.txt b/src/Ui/a.txt"]
    assert host.call("undo", reply["run_id"], "button.JS").verdict[1] == 0
    assert host.call("undo", reply["run_id"]).verdict == UNDONE
    assert everything(host.workspace) == before


@pytest.mark.parametrize("edit", [(), (("write", "NOTES.log", "new\n"),)], ids=["alone", "with an edit"])
def test_ignored_files_and_folders_get_the_case_of_their_names_back(host, edit):
    ignored = {"notes.log": "mine\n", "data/Rows.csv": "1\n", "Dumps/a.sql": "2\n"}
    lay_out(repository(host.workspace, {".gitignore": "*.log\ndata\n[Dd]umps\n"}), ignored)
    before = everything(host.workspace)
    renames = renaming(("notes.log", "NOTES.log"), ("data/Rows.csv", "data/rows.csv"), ("Dumps", "dumps"))

    reply = host.run(doing(renames, *edit), *EDITS)

    assert all(name in reply.handoff for name in ignored)
    undone = host.call("undo", reply["run_id"])
    assert (undone.verdict, undone["job_state"], undone.get("still_changed")) == (UNDONE, "unapplied", None)
    assert everything(host.workspace) == before


def rename(folder, old, new):
    os.rename(folder / old, folder / "third")
    os.rename(folder / "third", folder / new)


@pytest.mark.parametrize("isolate", [False, True], ids=["in place", "isolated"])
@pytest.mark.parametrize("back", [False, True], ids=["kept", "renamed back"])
def test_a_rename_of_case_lasts_through_a_resume(host, isolate, back):
    lay_out(repository(host.workspace, BEFORE), {"Notes.md": "untracked\n", "My.log": "ignored\n"})
    before = everything(host.workspace)
    pairs = [("Button.js", "button.js"), ("Notes.md", "notes.md"), *[("My.log", "my.log")] * (not isolate)]
    first = host.run(blocked_after(renaming(*pairs)), *EDITS, *["--isolate"] * isolate)
    host.script(doing(("write", "other.txt", "new\n"), *[renaming(*map(reversed, pairs))] * back))

    run = host.call("resume", first["run_id"], "Go on.")["run_id"]

    assert ("rename from Button.js\nrename to button.js\n" in host.call("diff", run).stdout) != back
    if isolate:
        assert host.call("apply", run).verdict == APPLIED
    assert ("button.js" in everything(host.workspace)) != back
    undone = host.call("undo", run)
    assert (undone.verdict, "had left the job" in undone.stdout) == (UNDONE, False)
    assert everything(host.workspace) == before


@pytest.mark.ignores_case
def test_a_job_follows_your_rename_of_case_between_its_turns(host):
    repository(host.workspace, {"Button.js": "old\n"})
    first = host.run(blocked_after(("write", "Button.js", "first\n")), *EDITS)
    rename(host.workspace, "Button.js", "button.js")
    host.script(doing(("write", "button.js", "second\n")))

    second = host.call("resume", first["run_id"], "Go on.")

    assert (second["changed_files"], host.call("undo", second["run_id"]).verdict) == ("1", UNDONE)
    assert everything(host.workspace) == {"button.js": "old\n"}


def test_undo_restores_a_file_whose_case_you_changed_during_the_run(host):
    lay_out(repository(host.workspace, {"Src/a.txt": "a\n"}), {"Src/draft.txt": "mine\n"})
    call = host.hold([INIT], *EDITS, after=[("write", "src/draft.txt", "agy's\n"), *GOOD[1:]])
    rename(host.workspace, "Src", "src")
    host.release()

    assert host.call("undo", call.reply()["run_id"]).verdict == UNDONE
    assert everything(host.workspace) == {"src/a.txt": "a\n", "src/draft.txt": "mine\n"}


@pytest.mark.ignores_case
def test_a_copy_spells_names_as_the_disk_does_and_not_as_the_index(host):
    repository(host.workspace, {"Src/Button.js": "old\n", "Src/gone.js": "gone\n"})
    rename(host.workspace, "Src/Button.js", "Src/button.js")
    rename(host.workspace, "Src", "src")
    before = everything(host.workspace)
    check = python("assert 'src' in os.listdir() and 'button.js' in os.listdir('src')")
    steps = doing(("write", "src/button.js", "new\n"), ("shell", python("os.remove('src/gone.js')")))

    reply = host.run(steps, *EDITS, "--isolate", "--verify", check)

    assert (reply.verdict, host.call("apply", reply["run_id"]).verdict) == (SUCCESS, APPLIED)
    assert everything(host.workspace) == {"src/button.js": "new\n"}
    assert host.call("undo", reply["run_id"]).verdict == UNDONE
    assert everything(host.workspace) == before


def test_a_rename_of_case_is_seen_outside_a_repository_too(host):
    lay_out(host.workspace, before := {"Button.js": "text\n"})

    reply = host.run(doing(renaming(("Button.js", "button.js"))), *EDITS)

    assert host.call("undo", reply["run_id"]).verdict == UNDONE
    assert everything(host.workspace) == before


def in_other_case(host):
    return str(host.workspace).replace("work space", "WORK SPACE").replace("test_", "Test_")


def through_a_link(host):
    (link := host.folder / "tmp").symlink_to(host.folder)
    return str(link / "work space")


def as_git_bash_has_it(host):
    return f"/{host.workspace.drive[0].lower()}{host.workspace.as_posix()[2:]}"


SPELLINGS = [
    pytest.param(in_other_case, marks=pytest.mark.ignores_case),
    pytest.param(through_a_link, marks=pytest.mark.links),
    pytest.param(as_git_bash_has_it, marks=pytest.mark.windows),
]


@pytest.mark.parametrize("spelt", SPELLINGS)
def test_a_workspace_in_any_spelling_is_watched_with_its_repository(host, spelt):
    repository(host.workspace, {"a.txt": "a\n"})
    hook = python("os.makedirs('.git/hooks', exist_ok=True); open('.git/hooks/pre-commit', 'w').close()")

    reply = host.run(doing(("shell", hook)), *PLAN, "--workspace", spelt(host), cwd=host.home)

    assert reply["status"] == "READ_ONLY_VIOLATED"
    assert "pre-commit" in reply.handoff
    assert host.launches[0]["cwd"] == str(host.workspace)


@pytest.mark.parametrize("spelt", SPELLINGS)
def test_an_isolated_task_its_scope_and_the_paths_after_run_take_any_spelling(host, spelt):
    repository(host.workspace, {"src/a.txt": "a\n", "docs/b.txt": "b\n"})
    other = spelt(host)
    host.script(doing(("write", "src/a.txt", "new\n"), ("write", "docs/b.txt", "new\n")))
    task = f"Edit {other}/src/a.txt, then {host.workspace.as_posix()}/docs/b.txt."

    reply = host.call(task, *EDITS, "--isolate", "--scope", os.path.join(".", "src"), "--scope", f"{other}/docs/*.txt")

    assert reply.verdict == SUCCESS
    copy, prompt = Path(host.launches[0]["cwd"]).as_posix(), host.launches[0]["prompt"].replace("\\", "/")
    assert f"Edit {copy}/src/a.txt, then {copy}/docs/b.txt." in prompt
    assert host.call("apply", reply["run_id"], f"{other}/src").verdict[1] == 0
    assert everything(host.workspace) == {"src/a.txt": "new\n", "docs/b.txt": "b\n"}


@pytest.mark.parametrize("spelt", SPELLINGS)
def test_two_spellings_of_a_workspace_are_one_claim(host, spelt):
    first = host.hold([("init",)], *EDITS)

    assert host.call("Edit.", *EDITS, "--workspace", spelt(host))["status"] == "WORKSPACE_BUSY"

    host.release()
    assert first.reply().verdict == SUCCESS


def test_a_scope_takes_any_case_exactly_where_the_disk_does(host):
    repository(host.workspace, {"src/caf\u00e9.txt": "a\n"})

    reply = host.run(doing(("write", "src/caf\u00e9.txt", "new\n")), *EDITS, "--scope", "SRC/cafe\u0301.TXT")

    assert reply["status"] == ("SUCCESS" if (host.workspace / "SRC").exists() else "SCOPE_VIOLATED")


def test_a_file_past_260_characters_is_in_the_patch_or_said_to_be_unseen(host):
    repository(host.workspace, {"a.txt": "a\n"})

    reply = host.run(doing(("shell", python(*making("/".join([LONG_NAME] * 6) + "/b.txt")))), *EDITS)

    # The git that is built for Wine lacks the long paths of Git for Windows.
    assert reply["changed_files"] == "1" or "not_looked_at" in reply.warnings


def making(path):
    prefix = "chr(92) * 2 + '?' + chr(92) + " if os.name == "nt" else ""
    return f"p = {prefix}os.path.abspath({path!r})", "os.makedirs(os.path.dirname(p))", "open(p, 'w').close()"


# Windows has this limit unless a setting lifts it. Wine has none.
WITH_WINDOWS_LIMIT = """
import builtins, io, os
def limited(call):
    def checked(path=".", *arguments, **options):
        if not isinstance(path, int) and len(name := os.fsdecode(path)) >= 260 and name[2] != "?":
            raise FileNotFoundError(2, "The system cannot find the path specified", path)
        return call(path, *arguments, **options)
    return checked
for name in ("stat", "lstat", "open", "scandir", "listdir", "mkdir", "rename", "unlink"):
    setattr(os, name, limited(getattr(os, name)))
builtins.open = io.open = limited(io.open)
import agy_fsm.__main__
"""


@pytest.mark.windows
def test_a_job_whose_paths_pass_260_characters_is_applied_and_undone(host):
    deep, limited = LONG_NAME, {"command": [sys.executable, "-c", WITH_WINDOWS_LIMIT]}
    before = {f"{deep}/{'b' * (250 - len(str(host.workspace / deep)))}": "old\n"}
    repository(host.workspace, before)

    # By a command, since Wine cannot tell the real path of a long one that a tool names.
    edit = python(f"print('new', file=open({next(iter(before))!r}, 'w'))")
    reply = host.run(doing(("shell", edit)), *EDITS, "--isolate", **limited)

    assert host.call("apply", reply["run_id"], **limited).verdict == APPLIED
    assert everything(host.workspace) == dict.fromkeys(before, "new\n")
    assert host.call("undo", reply["run_id"], **limited).verdict == UNDONE
    assert everything(host.workspace) == before


@pytest.mark.parametrize("others", [0, 500], ids=["small", "large"])
def test_every_mix_of_line_ends_comes_back_under_autocrlf(host, others):
    ends = {"mixed": b"1\r\n2\n3\r\n", "crlf": b"1\r\n2\r\n", "lf": b"1\n2\n"}
    git(host.workspace, "init", "-q")
    git(host.workspace, "config", "core.autocrlf", "true")
    repository(host.workspace, ends | {f"others/{number}": "" for number in range(others)})

    reply = host.run(doing(*(("write", name, "new\r\n") for name in ends)), *EDITS)

    assert host.call("undo", reply["run_id"]).verdict == UNDONE
    assert {name: (host.workspace / name).read_bytes() for name in ends} == ends


def test_a_copy_with_commits_leaves_nothing_in_the_store_once_it_is_discarded(host):
    """Git makes its objects read-only, and Windows deletes no read-only file."""
    repository(host.workspace, {"a.txt": "a\n"})
    commit = "git -c user.name=agy -c user.email=agy@example.invalid commit -qam Work"

    reply = host.run(doing(("write", "a.txt", "new\n"), ("shell", commit)), *EDITS, "--isolate")

    assert host.call("discard", reply["run_id"]).verdict == ("DISCARDED", 0)
    assert [path for path in host.store.rglob("*") if path.name == "objects"] == []


def test_what_is_noted_of_lent_folders_needs_no_link(tmp_path):
    lent, layers = LentFolders(tmp_path / "snapshot"), tmp_path / "layers"
    layers.mkdir()

    lent.note(layers, tmp_path)

    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    assert not lent.added_to(Changes()).not_looked_at
    layers.rmdir()
    assert lent.added_to(Changes()).not_looked_at


@pytest.mark.ignores_case
def test_a_hidden_folder_counts_as_tracked_however_git_spells_it(tmp_path):
    folder = repository(tmp_path.resolve() / "repo", BEFORE)
    rename(folder, "Src", "src")

    assert _git_dirs_that_track([folder / "src/Ui"]) == [folder / ".git"]
    assert _git_dirs_that_track([folder / "src/other"]) == []
