"""The receipts that every release must read. tests/tools/sample_receipts.py writes those of the current format."""

import json
import shutil
from pathlib import Path

import pytest

from agy_fsm import api
from agy_fsm.machine.facts import Capability
from agy_fsm.machine.places import State, state_of
from agy_fsm.machine.status import Status, judge
from agy_fsm.receipt.format import FORMAT, read
from agy_fsm.receipt.reader import header_of, history_of
from agy_fsm.receipt.tally import tally_of
from agy_fsm.report.diagram import moves_in
from agy_fsm.store.folders import RunFolder

from ..files import lay_out

RECEIPTS = Path(__file__).with_name("receipts")
each_sample = pytest.mark.parametrize(
    "sample", sorted(RECEIPTS.glob("*/*.md")), ids=lambda sample: f"{sample.parent.name}/{sample.stem}"
)


@pytest.fixture(autouse=True)
def _empty_store(monkeypatch, host):
    monkeypatch.setenv("AGY_FSM_HOME", str(host.store))


@each_sample
def test_a_sample_is_read_whole(sample):
    audit = api.audit(str(sample)).keys

    assert api.status(str(sample)).keys["status"] == sample.stem.partition("-")[0]
    assert (audit["agrees"], audit["transitions"]) == (True, sample.read_text("utf-8").count("** ("))


@each_sample
def test_a_sample_is_exported_with_its_verdict(sample, tmp_path):
    page = Path(api.export(str(sample), str(tmp_path / "out")).keys["report_path"]).read_text("utf-8")

    assert f"<title>{sample.stem.partition('-')[0]}: " in page
    # A sample comes without the files that format 2 vouches for, and nothing else may be amiss.
    keys = api.audit(str(tmp_path / "out")).keys
    assert keys["agrees"] or {file["condition"] for file in keys["runs"][0]["files"]} == {"is missing"}
    assert keys["agrees"] == (sample.parent.name == "format-1")


@each_sample
def test_usage_counts_the_tokens_that_the_machine_would(sample):
    assert tally_of(RunFolder(sample)).tokens == history_of(RunFolder(sample)).run.spent.tokens


@each_sample
def test_a_sample_folds_to_the_turns_and_the_moves_that_it_records(sample):
    with sample.open("rb") as file:
        header, lines = read(file)
        lines = list(lines)
    run = history_of(RunFolder(sample)).run
    launches = [line for line in lines if line.source != line.target == State.LAUNCHING]
    drawn = {(state_of(move.source), state_of(move.target), move.rule) for move in moves_in(header, lines)}

    assert len(run.turns) == len(launches)
    assert {line.rule for line in launches} <= {rule for _, _, rule in drawn}
    if header.format > 1:  # Format 1 gathered its evidence by other rules, and its verdict is read from its last line.
        assert {line.target for line in lines} == {target for _, target, _ in drawn}
        assert sample.stem == "ABANDONED" or judge(run) == sample.stem.partition("-")[0]


@pytest.mark.parametrize(
    ("name", "can"),
    [("SUCCESS-isolated", {Capability.RELOCATE}), ("READ_ONLY_VIOLATED", {Capability.DISCARD})],
)
def test_the_view_of_format_2_is_read_as_what_it_could_do(tmp_path, name, can):
    sample, private = RECEIPTS / f"format-2/{name}.md", tmp_path / "receipt.md"
    private.write_bytes(sample.read_bytes().replace(b'"none: AGY_FSM_NO_VIEW is set"', b'"private"'))
    without, within = (history_of(RunFolder(receipt)) for receipt in (sample, private))

    assert (without.can, without.view) == (set(), "none: AGY_FSM_NO_VIEW is set")
    assert (within.can, within.view) == (can, "private")


def test_there_is_a_sample_of_each_kind_of_ending():
    endings = {sample.stem.partition("-")[0] for sample in RECEIPTS.glob(f"format-{FORMAT}/*.md")}

    assert endings == set(Status) - {Status.RUNNING}


def test_a_stored_run_of_format_1_is_exported_with_what_it_lacks_marked(host):
    sample = RECEIPTS / "format-1/SUCCESS.md"
    run_id = header_of(RunFolder(sample)).run_id
    stored = {
        f"runs/{run_id}/prompt.md": "First line.\n\nTask:\nThe old task.\n\nWorkspace: /tmp/sample/work space\n",
        f"runs/{run_id}/changes/changes.patch": "diff --git a/app.py b/app.py\n@@ -1 +1 @@\n-old line\n+new line\n",
        f"conversations/sim-716f5b26d8e15e89/{run_id}-handoff.md": "# SUCCESS\n",
    }
    lay_out(host.store, stored)
    shutil.copy(sample, host.store / "runs" / run_id / "receipt.md")

    page = Path(host.call("export", run_id, "-o", "out")["report_path"]).read_text("utf-8")

    assert all(text in page for text in ("<h1>The old task.</h1>", "+new line", "its stages are not recorded"))
    assert 'Asked by</dt><dd><em class="missing">a user who is not recorded' in page
    [run] = host.call("audit", "out", "--json")["runs"]
    assert (run["agrees"], run["user"], run["grants"]) == (True, None, None)
    assert [step["target"] for step in run["trail"]] == [None, "/tmp/sample/work space/app.py"]
    assert [file["condition"] for file in run["files"]] == ["digest not recorded"] * 3
    assert "read_file   (not recorded)" in host.call("audit", run_id).stdout
    assert json.loads((host.workspace / "out/statement.json").read_bytes())["predicate"]["runs"][0]["user"] is None
