"""Ignored files that were there before are kept privately, and their content is in no patch."""

import os

import pytest

from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing.inventory import LEAST_CHARGE
from agy_fsm.workspace.versions import Vault

from ..files import git, lay_out, repository

pytestmark = pytest.mark.posix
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
    watched = watch(project)

    git(project, "clean", "-fdxq")

    kept = [".env", "build/a.py", "debug.log", "keys/deep/id", "scratch.py"]
    named = [".coverage", ".pytest_cache/v/last", "__pycache__/a.pyc", "b.pyc", "node_modules/x/index.js"]
    assert (kinds(watched), [file.path for file in watched.found.unkept]) == (dict.fromkeys(kept, "deleted"), named)
    assert Vault(watched.store).content(watched.found.ignored[0].before) == (0o100600, ENV.encode())
    assert (watched.changes, patch_file(watched.store).exists()) == ({}, False)


def test_what_is_written_again_as_it_was_is_no_change_and_no_copy_stays(project, watch):
    watched = watch(project)

    lay_out(project, {".env": ENV})

    assert (watched.found.ignored, watched.found.unkept) == ([], [])
    assert not any(SECRET.encode() in file.read_bytes() for file in watched.store.rglob("*") if file.is_file())


def test_an_edit_is_seen_even_if_size_and_date_are_kept(project, watch):
    status, watched = (project / ".env").stat(), watch(project)

    lay_out(project, {".env": ENV.replace("3000", "4000"), "new.local": "new"})
    os.utime(project / ".env", ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = watched.compare(written=[project / ".env", project / "new.local"])
    assert (kinds(watched), changes.unseen_writes) == ({".env": "modified"}, ["new.local"])


@pytest.mark.parametrize(
    ("content", "removed"),
    [
        (ENV, True),
        (ENV, False),
        (ENV + "MORE=1\n", True),
        (ENV + "MORE=1\n", False),
        (ENV.replace("\n", "\r\n"), False),
        ("".join(f"export {line}\n" for line in ENV.splitlines()), True),
        (f'{{"key": "{SECRET}"}}', False),
        ("PASSWORD=swordfish\n" + "".join(f"other line {number}\n" for number in range(99)), False),
        ("HOST=db.corp.example\n", False),
        ("PORT=3000\nALL=else is new\n", True),
        (SCRATCH + "print(1)\n", False),
        ("private\nand an edit\n", False),
    ],
)
def test_ignored_content_in_another_file_is_withheld(project, watch, content, removed):
    watched = watch(project)

    lay_out(project, {"config.txt": content, "plain": "plain\n"})
    if removed:
        (project / ".env").unlink()

    assert (withheld(watched.found), watched.changed_lines) == (["config.txt"], [b"+plain"])
    assert Vault(watched.store).content(watched.found.files[0].after).data == content.encode()


def test_a_secret_appended_to_a_tracked_file_or_read_through_a_link_is_withheld(project, watch, tmp_path):
    (project / ".env").rename(tmp_path / "outside")
    (project / ".env").symlink_to(tmp_path / "outside")
    watched = watch(project)

    lay_out(project, {"a.py": (project / "a.py").read_text() + ENV})

    assert withheld(watched.found) == ["a.py"]


def test_a_likeness_by_chance_hides_nothing(project, watch):
    watched = watch(project)

    (project / "a.py").rename(project / "b.py")
    lay_out(project, {"c.py": "from pathlib import Path\n", "empty": "", "README": "Set API_KEY and PASSWORD.\n"})
    lay_out(project, {".env.example": "# Settings\nDEBUG=true\nPORT=3000\nAPI_KEY=\nPASSWORD=\nHOST=localhost\n"})

    assert (len(watched.changes), withheld(watched.found)) == (6, [])


def test_values_and_lines_that_every_project_has_hide_nothing(project, watch):
    settings = "NEXTAUTH_URL=http://localhost:3000\nMODEL=some-model-3-5-20241022-latest\nKEY=./keys/dev1.pem\n"
    code = "import os\nROOT = Path(__file__).parent\n"
    lay_out(project, {".env": ENV + settings, "secrets.local": f"{code}KEY = 'abc'\n{'mine ' * 20}\n"})
    lay_out(project, {"editor.local": '<entry key="python3.11"/>\n'})
    git(project, "remote", "add", "origin", "https://alice2024@example.invalid/x")
    watched = watch(project)

    prose = "alice2024 runs some-model-3-5-20241022-latest at http://localhost:3000 with python3.11, ./keys/dev1.pem"
    lay_out(project, {"README": prose, "new.py": code, ".env.example": "NEXTAUTH_URL=http://localhost:3000\n"})

    assert (len(watched.changes), withheld(watched.found)) == (3, [])


def test_a_large_file_that_was_moved_and_edited_is_withheld(project, watch):
    lay_out(project, {"large.local": "x" * (ROOM + 1)})
    watched = watch(project, room=ROOM)

    with (project / "large.local").rename(project / "moved").open("a") as file:
        file.write("more")

    assert (withheld(watched.found), [file.path for file in watched.found.unkept]) == (["moved"], ["large.local"])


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
    assert (arrival.withheld, departure.before.kept, departure.after) == (True, arrival.after.kept, None)
    assert watched.found.unkept == []


@pytest.mark.parametrize("first", ["rename", "unignore", "add"])
@pytest.mark.parametrize("renamed_again", [False, True])
def test_a_secret_stays_one_in_later_turns(project, watch, first, renamed_again):
    earlier, name = watch(project), ".env"
    if first == "rename":
        (project / ".env").rename(project / (name := "config"))
    elif first == "unignore":
        lay_out(project, {".gitignore": RULES.replace(".env\n", "")})
    else:
        git(project, "add", "-f", ".env")
    earlier.compare()
    later = watch(project)

    (project / name).unlink()
    lay_out(project, {"third" if renamed_again else name: ENV + "MORE=1\n"})

    changes = later.compare(related=[earlier.store])
    assert withheld(changes) == list(later.changes) != []
    assert not patch_file(later.store).exists()


def test_a_copy_takes_the_secrets_of_its_original(project, watch, tmp_path):
    original, copy = watch(project), watch(repository(tmp_path.resolve() / "copy", {"a": ""}))

    lay_out(copy.workspace, {"config": ENV})

    assert withheld(copy.compare(related=[original.snapshot])) == ["config"]
