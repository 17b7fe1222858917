"""Ignored files that were there before are kept privately, and their content is in no patch."""

import os
import shutil

import pytest

from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing import ignored
from agy_fsm.workspace.comparing.comparison import compare
from agy_fsm.workspace.comparing.reserve import LARGEST_RESERVED
from agy_fsm.workspace.versions import TOO_LARGE, Vault

from ..files import git, lay_out, repository

pytestmark = pytest.mark.posix
RULES = (
    ".env\n*.local\n*.log\n*.pyc\n__pycache__\n.coverage\n.pytest_cache\nnode_modules\nbuild\nkeys\ndata\nscratch.py\n"
)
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


def test_git_clean_is_reported_and_the_small_files_are_kept(project, watch):
    (project / ".env").chmod(0o600)
    watched = watch(project)

    git(project, "clean", "-fdxq")

    assert kinds(watched) == dict.fromkeys([".env", "debug.log", "keys/deep/id", "scratch.py"], "deleted")
    assert watched.found.removed_ignored_folders == ["build", "node_modules"]
    assert Vault(watched.store).content(watched.found.ignored[0].before) == (0o100600, ENV.encode())
    assert (watched.changes, patch_file(watched.store).exists()) == ({}, False)


def test_caches_logs_and_build_output_are_no_change_and_no_copy_stays(project, watch):
    watched = watch(project)

    refreshed = ["__pycache__/a.pyc", "b.pyc", ".coverage", "debug.log", "build/a.py", "node_modules/x/index.js"]
    lay_out(project, dict.fromkeys([*refreshed, "new.pyc", "new.log", "sub/__pycache__/c.pyc"], "2"))
    shutil.rmtree(project / ".pytest_cache")
    lay_out(project, {".env": ENV})

    found = watched.found
    assert (found.files, found.ignored, found.removed_ignored_folders) == ([], [], [])
    assert not any(SECRET.encode() in file.read_bytes() for file in watched.store.rglob("*") if file.is_file())


def test_folders_that_ignore_themselves_or_keep_a_tracked_file(folder, watch):
    repository(folder, {".gitignore": "/build/*\n!/build/README\n", "build/README": ""})
    refreshed = [".pytest_cache/v/last", ".pytest_cache/README.md", "py/bin/tool", "build/app", "build/lib/a"]
    lay_out(folder, dict.fromkeys([*refreshed, "py/pyvenv.cfg", "build/.env", "build/notes"], "1"))
    lay_out(folder, {".pytest_cache/.gitignore": "*", "py/.gitignore": "*"})
    first = watch(folder)
    lay_out(folder, dict.fromkeys([*refreshed, "build/.env"], "2"))
    assert kinds(first) == {"build/.env": "modified"}

    second = watch(folder)
    git(folder, "clean", "-fdxq")

    assert list(kinds(second)) == ["build/.env", "build/app", "build/notes"]
    assert second.found.removed_ignored_folders == ["build/lib", "py"]


def test_in_a_crowd_of_ignored_files_secrets_are_kept_and_any_loss_is_named(project, watch):
    lay_out(project, {f"{number}.local": "x" for number in range(201)})
    watched = watch(project)

    for name in (".env", "7.local"):
        (project / name).unlink()

    assert kinds(watched) == {".env": "deleted", "7.local": "one of too many ignored files to keep copies of"}


def test_an_edit_is_seen_even_if_size_and_date_are_kept(project, watch):
    status, watched = (project / ".env").stat(), watch(project)

    lay_out(project, {".env": ENV.replace("3000", "4000"), "new.local": "new"})
    os.utime(project / ".env", ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = compare(watched.store, written=[project / ".env", project / "new.local"])
    assert (kinds(watched), changes.unseen_writes) == ({".env": "modified"}, ["new.local"])


def test_a_large_file_is_named_but_not_kept(project, watch):
    lay_out(project, dict.fromkeys(["changed.local", "untouched.local"], "x" * (LARGEST_RESERVED + 1)))
    watched = watch(project)

    (project / "changed.local").unlink()

    assert kinds(watched) == {"changed.local": TOO_LARGE}


def test_secrets_get_room_first(project, watch, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 2)
    lay_out(project, {f".{number}.local": "x" for number in range(5)})
    watched = watch(project)

    git(project, "clean", "-fdxq")

    assert [path for path, kind in kinds(watched).items() if kind == "deleted"] == [".env", "keys/deep/id"]


@pytest.mark.parametrize("emptied", [False, True])
def test_of_a_large_folder_the_upper_files_are_kept_and_its_removal_is_named(project, watch, emptied):
    lay_out(project, {"data/notes": "mine"} | {f"data/rows/{number}": "" for number in range(201)})
    watched = watch(project)

    shutil.rmtree(project / "data")
    if emptied:
        (project / "data").mkdir()

    assert (kinds(watched), watched.found.removed_ignored_folders) == ({"data/notes": "deleted"}, ["data"])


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
    lay_out(project, {"large.local": "x" * (LARGEST_RESERVED + 1)})
    watched = watch(project)

    with (project / "large.local").rename(project / "moved").open("a") as file:
        file.write("more")

    assert (withheld(watched.found), kinds(watched)) == (["moved"], {"large.local": TOO_LARGE})


def test_what_the_run_made_does_not_crowd_out_what_it_destroyed(project, watch, monkeypatch):
    monkeypatch.setattr("agy_fsm.workspace.versions.KEPT_PER_SCAN", 200)
    watched = watch(project)

    lay_out(project, {f"bulk/{number}": f"{number:10}" for number in range(30)})
    for name in (".env", "a.py"):
        (project / name).unlink()

    assert (kinds(watched), watched.changes["a.py"]) == ({".env": "deleted"}, "deleted")


@pytest.mark.parametrize("source", ["large.local", "node_modules"])
def test_what_was_not_kept_is_still_known_after_a_move(project, watch, source):
    lay_out(project, {"large.local": "x" * (LARGEST_RESERVED + 1)})
    watched = watch(project)

    (project / source).rename(project / "moved")

    [arrival], [departure] = watched.found.files, watched.found.ignored
    assert (arrival.withheld, departure.before.kept, departure.after) == (True, arrival.after.kept, None)
    assert watched.found.removed_ignored_folders == []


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
    compare(earlier.store)
    later = watch(project)

    (project / name).unlink()
    lay_out(project, {"third" if renamed_again else name: ENV + "MORE=1\n"})

    changes = compare(later.store, related=[earlier.store])
    assert withheld(changes) == list(later.changes) != []
    assert not patch_file(later.store).exists()


def test_a_copy_takes_the_secrets_of_its_original(project, watch, tmp_path):
    original, copy = watch(project), watch(repository(tmp_path.resolve() / "copy", {"a": ""}))

    lay_out(copy.workspace, {"config": ENV})

    assert withheld(compare(copy.store, related=[original.store])) == ["config"]
