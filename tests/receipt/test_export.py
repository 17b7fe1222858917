"""`export`, and `audit` of what it wrote."""

import hashlib
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from ..files import repository
from ..host import GOOD, HANG, INIT, ROOT, until, with_fault
from ..needs import program

FIRST = ["attachment-1.txt", "changes.patch", "handoff.md", "prompt.md", "receipt.md", "repair-1.md", "structured.json"]
SECOND = ["changes.patch", "handoff.md", "prompt.md", "receipt.md"]
SUBJECTS = ["journal.md", "report.html", *(f"run-1/{name}" for name in FIRST), *(f"run-2/{name}" for name in SECOND)]


@pytest.fixture(scope="module")
def exported(job):
    return job.call("export", job.first["run_id"], "-o", job.folder / "the evidence")


@pytest.fixture
def folder(exported, host):
    """The export, as someone has it who has no store."""
    return Path(shutil.copytree(exported["export_path"], host.workspace / "evidence"))


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def restate(folder, change=lambda statement: None):
    """Makes the statement fit the files again, as someone would who wanted to hide an edit."""
    statement = json.loads((folder / "statement.json").read_bytes())
    names = [subject["name"] for subject in statement["subject"] if (folder / subject["name"]).exists()]
    statement["subject"] = [{"name": name, "digest": {"sha256": digest(folder / name)}} for name in names]
    statement["predicate"]["runs"] = [
        run for run in statement["predicate"]["runs"] if (folder / run["folder"]).exists()
    ]
    for run in statement["predicate"]["runs"]:
        run["receipt_sha256"] = digest(folder / run["folder"] / "receipt.md")
    change(statement)
    (folder / "statement.json").write_text(json.dumps(statement))


def edit(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.git
class TestAJob:
    def test_every_file_of_every_run_is_a_subject(self, job, exported, folder):
        statement = json.loads((folder / "statement.json").read_bytes())

        assert (exported.code, exported["statement_sha256"]) == (0, digest(folder / "statement.json"))
        assert statement["subject"] == [{"name": n, "digest": {"sha256": digest(folder / n)}} for n in SUBJECTS]
        assert [(run["run_id"], run["status"], run["receipt_sha256"]) for run in statement["predicate"]["runs"]] == [
            (run["run_id"], run["status"], run["receipt_sha256"]) for run in (job.first, job.second)
        ]
        assert (folder / "run-2/changes.patch").read_bytes() == job.call("diff", job.first["run_id"]).raw

    def test_any_run_gives_the_same_export_apart_from_its_time(self, job, folder, tmp_path):
        def contents(root):
            return [re.sub(rb"exported <time>.*?</time>", b"", (root / name).read_bytes()) for name in SUBJECTS]

        job.call("export", job.second["run_id"], "-o", again := tmp_path / "a/b")

        assert contents(again) == contents(folder)

    @pytest.mark.posix
    def test_the_official_library_validates_the_statement(self, folder):
        from google.protobuf import json_format
        from in_toto_attestation.v1 import statement_pb2
        from in_toto_attestation.v1.statement import Statement

        parsed = json_format.Parse((folder / "statement.json").read_text(), statement_pb2.Statement())

        Statement.copy_from_pb(parsed).validate()
        assert [subject.name for subject in parsed.subject] == SUBJECTS

    @pytest.mark.posix
    def test_the_recipe_for_signing_works_as_the_docs_give_it(self, host, folder):
        def shell(script):
            return host.call(command=["sh", "-ec", f'agy_fsm() {{ "{sys.executable}" -m agy_fsm "$@"; }}\n{script}'])

        section = (ROOT / "docs/auditing.md").read_text().partition("## Signing")[2].partition("\n## ")[0]
        sign, check = (re.sub("(?m)^agy-fsm", "agy_fsm", b) for b in re.findall(r"(?s)```sh\n(.*?)```", section))
        (host.home / ".ssh").mkdir()
        assert shell(f"{program('ssh-keygen')} -q -t ed25519 -N '' -f ~/.ssh/id_ed25519").code == 0

        assert shell(sign).code == 0
        checked = shell(check)
        assert (checked.code, checked.stdout.startswith("Good")) == (0, True)

        edit(folder / "report.html", b"SUCCESS", b"FAILURE")
        assert "report.html differs" in shell(check).stdout
        restate(folder)
        forged = shell(check)
        assert (forged.code != 0, "incorrect signature" in forged.stderr) == (True, True)

    @pytest.mark.parametrize("name", ["", "statement.json", "report.html"])
    def test_it_is_checked_where_there_is_no_store(self, exported, host, folder, name):
        (folder / ".DS_Store").touch()

        keys = host.call("audit", folder / name, "--sha256", exported["statement_sha256"], "--json")

        assert (keys.code, [run["replayed"] for run in keys["runs"]]) == (0, [True, True])
        assert [step["tool"] for step in keys["runs"][0]["trail"]] == ["write_file", "write_file"]
        assert not host.store.exists()

    def test_one_run_of_it_is_checked_with_the_files_beside_its_receipt(self, host, folder):
        assert "digests match 6 files" in host.call("audit", folder / "run-1", "--json")["reason"]

    @pytest.mark.parametrize("name", ["report.html", "run-1/receipt.md", "run-1/repair-1.md", "run-2/changes.patch"])
    def test_an_edited_file_is_named(self, host, folder, name):
        (folder / name).write_bytes((folder / name).read_bytes() + b"\n")

        reply = host.call("audit", folder)

        assert (reply.code, reply.stdout.splitlines()[-1].count(f"{name} differs from its recorded digest.")) == (1, 1)

    def test_a_removed_and_an_added_file_are_named(self, host, folder):
        (folder / "run-2/changes.patch").rename(folder / "run-2/final.patch")

        reason = host.call("audit", folder, "--json")["reason"]

        assert reason == "run-2/changes.patch is missing. run-2/final.patch is not in the statement."

    def test_a_new_statement_hides_no_swapped_or_removed_file(self, host, folder):
        edit(folder / "run-2/changes.patch", b"+more", b"+evil")
        (folder / "run-1/handoff.md").unlink()
        restate(folder)

        reason = host.call("audit", folder, "--json")["reason"]

        assert reason == "run-1/handoff.md is missing. run-2/changes.patch differs from its recorded digest."

    def test_the_last_receipt_covers_those_before_it(self, job, host, folder):
        audit = "audit", folder, "--sha256", job.second["receipt_sha256"], "--json"
        assert "covers run-1, run-2, but not report.html" in host.call(*audit)["reason"]

        edit(folder / "run-1/receipt.md", b"git grep -q fixed", b"make strict-tests")
        restate(folder)
        assert host.call(*audit)["reason"].startswith("run-1/receipt.md differs from the receipt that run-2 continued.")

        shutil.rmtree(folder / "run-1")
        restate(folder)
        assert f"{job.first['run_id']}, which was resumed, is not in the folder" in host.call(*audit)["reason"]

    def test_the_statements_digest_covers_the_report(self, exported, host, folder):
        edit(folder / "report.html", b"Fix a.txt", b"Read a.txt")
        restate(folder)

        keys = host.call("audit", folder, "--sha256", exported["statement_sha256"], "--json")

        assert (keys.code, keys["reason"].startswith("Digest mismatch")) == (1, True)

    def test_a_statement_that_claims_another_verdict(self, host, folder):
        restate(folder, lambda statement: statement["predicate"]["runs"][0].update(status="TIMEOUT"))

        assert "does not describe the job" in host.call("audit", folder, "--json")["reason"]

    @pytest.mark.posix
    def test_nothing_outside_the_folder_counts(self, host, folder):
        outside = Path(shutil.move(folder / "report.html", host.workspace))
        (folder / "report.html").symlink_to(outside)
        os.mkfifo(folder / "pipe")
        subjects = [{"name": name, "digest": {"sha256": digest(outside)}} for name in ("../report.html", "pipe")]
        restate(folder, lambda statement: statement["subject"].extend(subjects))

        reason = host.call("audit", folder, "--json")["reason"]

        assert reason == "report.html is no readable file. ../report.html is missing. pipe is no readable file."

    def test_evidence_that_was_altered_in_the_store_is_exported_and_marked(self, job, host):
        shutil.copytree(job.store, host.store, ignore=shutil.ignore_patterns("cancel"))
        edit(host.store / "runs" / job.second["run_id"] / "patch/changes.patch", b"+more", b"+evil")

        reply = host.call("export", job.second["run_id"], "-o", "out")

        assert (reply.verdict, "run-2/changes.patch differs" in reply["reason"]) == (("EVIDENCE_DIFFERS", 1), True)
        assert "is not the patch that was judged" in Path(reply["report_path"]).read_text("utf-8")
        assert host.call("audit", "out").code == 1


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (None, "holds no statement.json"),
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ('{"_type": "https://in-toto.io/Statement/v1", "predicateType": "urn:other"}', "is not a statement of type"),
    ],
)
def test_a_folder_that_is_no_export(host, statement, cause):
    if statement:
        (host.workspace / "statement.json").write_text(statement)

    reply = host.call("audit", ".")

    assert (reply.code, cause in reply["reason"]) == (2, True)


def test_a_damaged_receipt_gives_a_page_that_claims_no_verdict(host):
    receipt = Path(host.run(GOOD)["receipt_path"])
    receipt.write_bytes(re.sub(rb"(?m)^- 2 .*\n", b"", receipt.read_bytes()))

    reply = host.call("export", receipt, "-o", "out")

    page = Path(reply["report_path"]).read_text("utf-8")
    assert (reply.code, "disagrees at line" in reply["reason"], "<title>UNKNOWN" in page) == (1, True, True)
    assert [claim for claim in ("SUCCESS", "not started", "No file changed") if claim in page] == []


def test_a_place_that_is_taken_is_left_alone(host):
    run = host.run(GOOD)
    (notes := host.workspace / "report.html").write_text("Mine.")

    for place in (".", "report.html", "report.html/below", ""):
        assert host.call("export", run["run_id"], "-o", place).verdict == ("INVALID_REQUEST", 2)
    assert [(file, file.read_text()) for file in host.workspace.iterdir()] == [(notes, "Mine.")]


def test_an_export_that_fails_leaves_nothing_behind(host):
    full = with_fault("agy_fsm.receipt.bundle.statement_of", "OSError(28, 'No space left on device')")

    reply = host.call("export", host.run(GOOD)["run_id"], "-o", "out", command=full)

    assert (reply["status"], list(host.workspace.iterdir())) == ("ERROR", [])


def test_a_file_that_has_replaced_the_handoff_is_not_handed_over(host):
    run = host.run(GOOD, "--output", output := host.folder / "answer.md")
    output.write_text("Private notes.")

    reply = host.call("export", run["run_id"], "-o", "out")

    assert "left out" in reply.stderr
    assert sorted(file.name for file in (host.workspace / "out/run-1").iterdir()) == ["prompt.md", "receipt.md"]


def test_a_receipt_from_elsewhere_cannot_have_a_file_of_this_machine_exported(host):
    (private := host.folder / "private.txt").write_text("Private notes.")
    sample = (ROOT / "tests/receipt/receipts/format-1/SUCCESS.md").read_text()
    naming = f'"output_path":{json.dumps(str(private))}'
    (receipt := host.folder / "theirs.md").write_text(re.sub('"output_path":"[^"]*"', lambda _: naming, sample))

    assert host.call("export", receipt, "-o", "out").code == 0
    assert [file.name for file in (host.workspace / "out/run-1").iterdir()] == ["receipt.md"]


@pytest.mark.git
def test_a_live_run_is_refused_and_an_abandoned_one_has_its_patch(host):
    repository(host.workspace, {"a.txt": "old\n"})
    edits = [INIT, ("write", "a.txt", "half\n"), *GOOD[1:]], [INIT, ("write", "a.txt", "new\n"), ("say", "Now"), HANG]
    host.script(*edits)
    call = host.start("Fix it.", "--mode", "accept-edits", "--scope", "a.txt", "--verify", "exit 1", "--repair", "1")
    call.until_recorded('"Now"')
    export = "export", call.run_id, "-o", (out := host.folder / "out")
    assert (host.call(*export).verdict, out.exists()) == (("RUNNING", 75), False)

    call.kill()
    until(lambda: not host.survivors())

    assert host.call(*export).code == 0
    page = (out / "report.html").read_text("utf-8")
    assert all(text in page for text in ("ABANDONED", "+new", "does not vouch", "No final comparison"))
    keys = host.call("audit", out, "--json")
    assert (keys.code, "Checked only in part" in keys["reason"]) == (0, True)
    assert "not recorded for repair-1.md, changes.patch, handoff.md" in keys["runs"][0]["reason"]
