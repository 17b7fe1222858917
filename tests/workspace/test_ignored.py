"""Ignored files that were there before are kept privately, and a copy of a secret one is in no patch."""

import os

import pytest

from agy_fsm.jobs.secrets import secrets_of_run
from agy_fsm.machine.terms import Posture
from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing.inventory import LEAST_CHARGE
from agy_fsm.workspace.secret_notes import shown_patch
from agy_fsm.workspace.versions import Vault

from ..files import git, lay_out, repository

pytestmark = pytest.mark.git
RULES = (
    ".env\n*.local\n*.log\n*.pyc\n__pycache__\n.coverage\n.pytest_cache\nnode_modules\nbuild\nkeys\ndata\nscratch.py\n"
)
ROOM = 100 * LEAST_CHARGE
SECRET = "sk4f9a2b7c1d"
ENV = f"# Settings\nDEBUG=true\nPORT=3000\nAPI_KEY={SECRET}\nPASSWORD=swordfish\nHOST=db.corp.example\n"
SCRATCH = "from pathlib import Path\nprint(Path.home())\nprint('my own experiment')\nprint('and more of it')\n"


@pytest.fixture
def project(folder):
    repository(folder, {".gitignore": RULES, "a.py": "def moved_elsewhere():\n    return 12345678\n"})
    lay_out(folder, {".env": ENV, "scratch.py": SCRATCH, "keys/deep/id": "private\n", "debug.log": "1\n"})
    lay_out(folder, {"node_modules/x/index.js": "1", "build/a.py": (folder / "a.py").read_text()})
    lay_out(folder, {"__pycache__/a.pyc": "1", "b.pyc": "1", ".coverage": "1", ".pytest_cache/v/last": "1"})
    return folder


def kinds(watched):
    return {file.path: file.lost or file.kind for file in watched.found.ignored}


def withheld(changes):
    return [file.path for file in changes.files if file.withheld]


def test_git_clean_is_reported_and_what_cannot_be_rebuilt_is_kept(project, watch):
    (project / ".env").chmod(0o600)
    mode, watched = (project / ".env").stat().st_mode, watch(project)

    git(project, "clean", "-fdxq")

    kept = [".env", "build/a.py", "debug.log", "keys/deep/id", "scratch.py"]
    named = [".coverage", ".pytest_cache/v/last", "__pycache__/a.pyc", "b.pyc", "node_modules/x/index.js"]
    assert (kinds(watched), [file.path for file in watched.found.unkept]) == (dict.fromkeys(kept, "deleted"), named)
    assert Vault(watched.store).content(watched.found.ignored[0].before) == (mode, ENV.encode())
    assert (watched.changes, patch_file(watched.store).exists()) == ({}, False)


def test_what_is_written_again_as_it_was_is_no_change_and_no_copy_stays(project, watch):
    watched = watch(project)

    lay_out(project, {".env": ENV})

    assert (watched.found.ignored, watched.found.unkept) == ([], [])
    assert not any(SECRET.encode() in file.read_bytes() for file in watched.store.rglob("*") if file.is_file())


@pytest.mark.change_times
def test_an_edit_is_seen_even_if_size_and_date_are_kept(project, watch):
    status, watched = (project / ".env").stat(), watch(project)

    lay_out(project, {".env": ENV.replace("3000", "4000"), "new.local": "new"})
    os.utime(project / ".env", ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = watched.compare(written=[project / ".env", project / "new.local"])
    assert (kinds(watched), changes.unseen_writes) == ({".env": "modified"}, ["new.local"])


@pytest.mark.parametrize(
    ("name", "content", "is_copy"),
    [
        ("config.txt", ENV, True),
        ("config.txt", ENV + "MORE=1\n", True),
        ("config.txt", "\ufeff" + ENV.replace("\n", "\r\n"), True),
        ("config.txt", ENV + "rm -r a\n", False),
        ("config.txt", ENV + "A=$(rm a)\n", False),
        ("config.txt", "HOST=db.corp.example\n", False),
        ("config.txt", f'{{"key": "{SECRET}"}}', False),
        ("config.txt", SCRATCH, False),
        ("config.txt", "", False),
        ("a.py", ENV, False),
        (".env.example", ENV, False),
    ],
)
def test_only_a_copy_of_a_secret_file_is_withheld(project, watch, name, content, is_copy):
    with secrets_of_run(Posture(workspace=str(project))):
        watched = watch(project)

        lay_out(project, {name: content.encode()})

        assert withheld(watched.found) == [name] * is_copy
        assert SECRET.encode() not in shown_patch(watched.patch if not is_copy else b"", watched.store)
        assert Vault(watched.store).content(watched.found.files[0].after).data == content.encode()


def test_a_large_file_that_was_moved_and_edited_is_named(project, watch):
    lay_out(project, {"large.local": "x" * (ROOM + 1)})
    watched = watch(project, room=ROOM)

    with (project / "large.local").rename(project / "moved").open("a") as file:
        file.write("more")

    assert ([*watched.changes], [file.path for file in watched.found.unkept]) == (["moved"], ["large.local"])


def test_what_the_run_made_does_not_crowd_out_what_it_destroyed(project, watch, monkeypatch):
    monkeypatch.setattr("agy_fsm.workspace.versions.KEPT_PER_SCAN", 200)
    watched = watch(project)

    lay_out(project, {f"bulk/{number}": f"{number:10}" for number in range(30)})
    for name in (".env", "a.py"):
        (project / name).unlink()

    assert (kinds(watched), watched.changes["a.py"]) == ({".env": "deleted"}, "deleted")


@pytest.mark.parametrize("source", ["large.local", "node_modules"])
def test_what_was_not_kept_is_still_known_after_a_move(project, watch, source):
    lay_out(project, {"large.local": "x" * (ROOM + 1)})
    watched = watch(project, room=ROOM)

    (project / source).rename(project / "moved")

    [arrival], [departure] = watched.found.files, watched.found.ignored
    assert (departure.before.kept, departure.after) == (arrival.after.kept, None)
    assert watched.found.unkept == []
