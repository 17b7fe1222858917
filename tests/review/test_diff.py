"""The diff that a review is given."""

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


@pytest.mark.posix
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
    patch = diff_of(folder, "", ()).patch

    text = masked(patch)

    assert (key in text, "hunter2xyz" in text, "\n+launch()\n" in text) == (False, False, True)
    assert text.count("\n+") == patch.count(b"\n+")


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
