"""The diff that a review is given."""

import base64
import random

import pytest

from agy_fsm.problem import Problem
from agy_fsm.review.diff import SIZE_LIMIT, diff_of, masked
from agy_fsm.review.hunks import hunks_by_file

from ..files import git, lay_out, repository

pytestmark = pytest.mark.git


@pytest.fixture
def folder(tmp_path):
    return repository(tmp_path.resolve() / "repo", {"a.txt": "one\n", "src/b.txt": "two\n", ".gitignore": "*.log\n"})


def files_in(folder, base="", hidden=()):
    return set(hunks_by_file(diff_of(folder, base, hidden).patch.decode()))


def test_uncommitted_work_is_staged_unstaged_and_untracked_and_the_index_stays(folder):
    lay_out(folder, {"a.txt": "staged\n"})
    git(folder, "add", "a.txt")
    lay_out(folder, {"src/b.txt": "edited\n", "src/né w[1].txt": "new\n", "build.log": "ignored\n"})
    index = (folder / ".git/index").read_bytes()

    assert files_in(folder) == {"a.txt", "src/b.txt", "src/né w[1].txt"}
    assert files_in(folder / "src") == {"b.txt", "né w[1].txt"}
    assert files_in(folder, hidden=[folder / "src"]) == {"a.txt"}
    assert (folder / ".git/index").read_bytes() == index


def test_a_branch_is_taken_from_its_merge_base(folder):
    git(folder, "checkout", "-qb", "moved-on")
    lay_out(folder, {"a.txt": "theirs\n"})
    git(folder, "commit", "-qam", "Theirs")
    git(folder, "checkout", "-qb", "ours", "HEAD~")
    lay_out(folder, {"src/b.txt": "ours\n"})
    git(folder, "commit", "-qam", "Ours")

    with pytest.raises(Problem, match="no uncommitted changes"):
        files_in(folder)
    lay_out(folder, {"c.txt": "new\n"})
    assert files_in(folder, "moved-on") == {"src/b.txt", "c.txt"}
    for base in ("--output=x", "moved-on..ours", "0" * 40, "HEAD:a.txt"):
        with pytest.raises(Problem):
            files_in(folder, base)


def test_before_the_first_commit_all_is_new_and_a_plain_folder_is_refused(tmp_path):
    lay_out(folder := tmp_path.resolve(), {"a.txt": "one\n"})
    with pytest.raises(Problem, match="No git repository"):
        files_in(folder)

    git(folder, "init", "-q")
    assert files_in(folder) == {"a.txt"}


def test_a_checkout_with_other_line_ends_shows_only_its_edits(folder):
    git(folder, "config", "core.autocrlf", "true")
    lay_out(folder, {"a.txt": "one\r\n", "src/b.txt": "edited\r\n"})

    assert files_in(folder) == {"src/b.txt"}


@pytest.mark.native
def test_no_program_of_the_repository_runs_and_no_attribute_hides_a_change(folder):
    inner = repository(folder / "inner", {"c.txt": "c\n", ".gitattributes": "* filter=x\n"})
    git(folder, "add", "inner")
    git(folder, "commit", "-qm", "Add a submodule")
    for setting in ("filter.x.clean", "diff.x.textconv", "diff.x.command", "diff.external", "core.fsmonitor"):
        for place in (folder, inner):
            git(place, "config", setting, f"touch {folder.parent}/ran; cat")
    lay_out(folder, {".gitattributes": "* filter=x diff=x\na.txt -diff\n", "a.txt": "x\n", 'q"\t.txt': "new\n"})
    lay_out(folder, {"src/b.txt": "y\n", "inner/c.txt": "d\n"})

    assert files_in(folder, "HEAD") == {".gitattributes", "a.txt", "src/b.txt", 'q"\t.txt'}
    assert not (folder.parent / "ran").exists()


def test_masking_takes_out_a_key_and_no_line_or_code(folder):
    key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
    lines = ["-----BEGIN PRIVATE KEY-----", key, "launch()", "-----END PRIVATE KEY-----", 'password = "hunter2xyz"']
    lay_out(folder, {"a.txt": "\n".join(lines)})
    diff = diff_of(folder, "", ())

    text = masked(diff)

    assert (key in text, "hunter2xyz" in text, "\n+launch()\n" in text) == (False, False, True)
    assert text.count("\n+") == diff.patch.count(b"\n+")


def test_secret_files_and_nested_repositories_are_named_and_left_out(folder):
    repository(folder / "inner", {"c.txt": "c\n"})
    lay_out(folder, {".env": "WORD=sesame\n", "a.txt": "x\n"})

    diff = diff_of(folder, "", ())

    assert (diff.left_out, b"sesame" in diff.patch) == ([".env", "inner/"], False)


@pytest.mark.parametrize("name", ["a.txt", "untracked.txt"])
def test_a_diff_past_the_limit_is_refused_but_a_large_binary_is_only_named(folder, name):
    lay_out(folder, {"large.bin": bytes(2 * SIZE_LIMIT)})
    assert b"large.bin differ" in diff_of(folder, "", ()).patch

    lay_out(folder, {name: "a line\n" * (SIZE_LIMIT // 6)})
    with pytest.raises(Problem, match="limit of 2 MiB"):
        files_in(folder)


def commit(folder, files):
    lay_out(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "More")


def respell(folder, old, new):
    (folder / old).rename(folder / "between")
    (folder / "between").rename(folder / new)


@pytest.mark.ignores_case
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_path_is_hidden_however_git_spells_it(folder, is_deleted):
    commit(folder, {"Private/c.txt": "customer\n"})
    respell(folder, "Private", "private")
    lay_out(folder, {"private/c.txt": "another\n", "a.txt": "x\n"})
    if is_deleted:
        (folder / "private/c.txt").unlink()
        (folder / "private").rmdir()

    assert files_in(folder, hidden=[folder / "private"]) == {"a.txt"}


@pytest.mark.ignores_case
def test_a_workspace_has_its_own_diff_however_git_spells_it(folder):
    commit(folder, {"Sub/a.py": "auth()\ngo()\n", "Sub/gone.py": "g\n", "Sub/same.py": "s\n"})
    respell(folder, "Sub", "sub")
    lay_out(folder, {"sub/a.py": "go()\n"})
    (folder / "sub/gone.py").unlink()

    assert files_in(folder / "sub") == {"a.py", "gone.py"}
    assert b"\n-auth()\n go()\n" in diff_of(folder / "sub", "", ()).patch


@pytest.mark.parametrize("target", ["private/c.csv", "private/ignored.log", "../outside/c.csv", ".env"])
def test_a_file_that_was_moved_out_of_sight_is_not_shown_as_deleted(folder, target):
    rows = "".join(f"customer {number}\n" for number in range(9))
    commit(folder, {"c.csv": rows})
    for name in ("c.csv", "a.txt"):
        (folder / name).unlink()
    lay_out(folder, {target: rows + "one more\n"})

    diff = diff_of(folder, "", [folder / "private", folder.parent / "outside"])

    assert (b"customer" in diff.patch, b"\n-one\n" in diff.patch) == (False, True)
    assert "c.csv (moved out of sight)" in diff.left_out


def test_a_change_that_is_only_staged_is_named(folder):
    lay_out(folder, {"a.txt": "bug\n"})
    git(folder, "add", "a.txt")
    lay_out(folder, {"a.txt": "one\n"})
    with pytest.raises(Problem, match=r"has uncommitted changes only in a.txt \(only staged"):
        files_in(folder)

    lay_out(folder, {"new.txt": "new\n"})
    assert diff_of(folder, "", ()).left_out == ["a.txt (only staged)"]


@pytest.mark.parametrize("changed", [6, 14])
def test_a_hunk_without_the_start_of_a_key_is_masked(folder, changed):
    *key, other = (base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(13))
    lines = ["-----BEGIN RSA PRIVATE KEY-----", *key, "-----END RSA PRIVATE KEY-----", "end()"]
    commit(folder, {"src/k.py": "\n".join(lines)})
    lines[changed] = other if changed < len(key) else "launch()"
    lay_out(folder, {"src/k.py": "\n".join(lines)})

    text = masked(diff_of(folder / "src", "", ()))

    assert "[secret]" in text
    assert not [line for line in key if line[2:30] in text]
    assert other[2:30] not in text
