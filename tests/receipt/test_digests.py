"""A receipt vouches for the files of its run."""

import shutil
from pathlib import Path

import pytest

from ..host import GOOD

FILES = ["prompt.md", "attachment-1.txt", "repair-1.md", "changes.patch", "structured.json", "handoff.md"]


@pytest.fixture
def store(job, host):
    """A copy of the job's store, which also shows that a store may be moved."""
    shutil.copytree(job.store, host.store, ignore=shutil.ignore_patterns("cancel"))
    return host.store


def file_of(store, run, name):
    places = (store / "runs" / run["run_id"]).rglob(name), store.glob(f"conversations/*/{run['run_id']}-{name}")
    return next(file for place in places for file in place if file.parent.name != "turn")


def audited(host, run):
    return host.call("audit", run["run_id"], "--sha256", run["receipt_sha256"], "--json")


@pytest.mark.git
def test_the_receipt_has_the_digest_of_every_file(job, host, store):
    keys = audited(host, job.first)

    assert keys.code == 0
    assert {file["path"]: file["condition"] for file in keys["files"]} == {
        str(file_of(store, job.first, name)): "matches" for name in FILES
    }


@pytest.mark.git
@pytest.mark.parametrize("name", FILES)
def test_a_file_that_was_edited_is_named(job, host, store, name):
    file = file_of(store, job.first, name)
    file.write_bytes(file.read_bytes() + b" ")

    keys = audited(host, job.first)

    assert (keys.code, keys["reason"]) == (1, f"{file} differs from its recorded digest.")


@pytest.mark.git
@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (Path.unlink, "is missing"),
        (
            lambda file: file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n")),
            "has gained CRLF line ends or a BOM",
        ),
        (lambda file: (file.unlink(), file.mkdir()), "is no readable file"),
    ],
    ids=["removed", "saved with CRLF", "replaced by a folder"],
)
def test_the_cause_is_named(job, host, store, harm, said):
    harm(file := file_of(store, job.second, "handoff.md"))

    assert audited(host, job.second)["reason"] == f"{file} {said}."


@pytest.mark.git
@pytest.mark.parametrize("folder", ["patch", "turn"])
def test_the_list_that_apply_and_undo_go_by_is_covered_too(job, host, store, folder):
    listing = store / "runs" / job.second["run_id"] / folder / "changes.json"
    listing.write_bytes(listing.read_bytes().replace(b"b.txt", b"c.txt"))

    keys = audited(host, job.second)

    assert (keys.code, str(listing.parent) in keys["reason"]) == (1, True)


def test_a_handoff_of_the_callers_own_may_be_removed_but_not_edited(host):
    run = host.run(GOOD, "--output", output := host.folder / "answer.md")
    assert audited(host, run).code == 0

    output.write_text("# SUCCESS\n")
    assert audited(host, run)["reason"] == f"{output} differs from its recorded digest."

    output.unlink()
    keys = audited(host, run)
    assert (keys.code, "not checked: handoff.md" in keys["reason"]) == (0, True)


@pytest.mark.git
def test_a_receipt_alone_on_another_machine_says_what_was_not_checked(job, host):
    receipt = shutil.copy(job.first["receipt_path"], host.folder)

    keys = host.call("audit", receipt, "--sha256", job.first["receipt_sha256"], "--json")

    assert (keys.code, {file["condition"] for file in keys["files"]}) == (0, {"not here"})
    assert all(name in keys["reason"] for name in FILES)
