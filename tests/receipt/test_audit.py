"""What `audit` notices in a receipt."""

import hashlib
import io
import re
from pathlib import Path

import pytest

from agy_fsm.machine.places import Stage, State, state_of
from agy_fsm.machine.rules import DIGEST, RULES
from agy_fsm.receipt.audit import audit
from agy_fsm.receipt.format import Composer
from agy_fsm.receipt.reader import history_of
from agy_fsm.store.runs import find_run

from ..host import INIT, RESULT
from ..machine.examples import ANSWER, EXIT, GONE, READ, TEXT, UNCHANGED, launched

TRACE = launched().play(TEXT, READ, TEXT, ANSWER, EXIT, GONE, UNCHANGED)
LINES = b"".join(TRACE.receipt_pieces()).splitlines(keepends=True)
FIRST = next(index for index, line in enumerate(LINES) if line.startswith(b"- 1 "))


def problem_row(lines):
    problem = audit(io.BytesIO(b"".join(lines))).problem
    return problem and problem.row


def renumbered(lines):
    return lines[:FIRST] + [re.sub(rb"^- \d+", b"- %d" % n, line) for n, line in enumerate(lines[FIRST:], 1)]


@pytest.mark.parametrize("cover_up", [list, renumbered])
@pytest.mark.parametrize("index", range(FIRST, len(LINES) - 1))
def test_a_removed_reordered_or_repeated_transition_is_named_by_line(index, cover_up):
    before, line, following, rest = LINES[:index], LINES[index], LINES[index + 1], LINES[index + 2 :]

    assert problem_row(cover_up([*before, following, *rest])) == index + 1
    assert problem_row(cover_up([*before, following, line, *rest])) == index + 1
    assert problem_row(cover_up([*before, line, line, following, *rest])) == index + 2


def test_an_invented_transition_is_caught_even_with_a_good_link():
    composer = Composer()
    for step in TRACE.path()[1:]:
        composer.transition(step.before.run.place, step.run.place, step.taken.rule.name, step.event)

    [invented] = composer.transition(Stage.PUBLISH, State.LAUNCHING, "relaunch", TRACE.event)

    assert problem_row([*LINES, invented]) == len(LINES) + 1


def test_a_response_that_is_written_in_slices_is_recorded_whole(host):
    response = 'a `word`, "語" \U0001f600\n' * 20_000
    reply = host.run([INIT, ("say", response), RESULT])

    assert response in reply.handoff
    assert history_of(find_run(reply["receipt_path"])).response == response
    assert host.call("audit", reply["run_id"], "--sha256", reply["receipt_sha256"]).code == 0


@pytest.fixture
def receipt(host):
    (copy := host.folder / "copied.md").write_bytes(Path(host.call("Do it.")["receipt_path"]).read_bytes())
    return copy


def test_a_copy_saved_with_crlf_and_a_bom_replays_and_keeps_its_digest(host, receipt):
    digest = hashlib.sha256(receipt.read_bytes()).hexdigest()
    receipt.write_bytes(b"\xef\xbb\xbf" + receipt.read_bytes().replace(b"\n", b"\r\n"))

    reply = host.call("audit", receipt, "--sha256", digest.upper())

    assert reply.code == 0
    assert "streaming -> finalizing" in reply.stdout
    assert host.call("status", receipt)["receipt_sha256"] == digest


def test_any_other_edit_fails_the_digest(host, receipt):
    digest = host.call("status", receipt)["receipt_sha256"]
    receipt.write_bytes(receipt.read_bytes().replace(b"All done.", b"Not done."))

    assert host.call("audit", receipt).code == 0
    reply = host.call("audit", receipt, "--sha256", digest)
    assert (reply.code, "mismatch" in reply.stdout) == (1, True)


def test_a_verdict_that_the_evidence_does_not_give(host, receipt):
    receipt.write_bytes(receipt.read_bytes().replace(b'"code":0', b'"code":3'))

    reply = host.call("audit", receipt, "--json")

    assert (reply.code, reply["line"]) == (1, len(receipt.read_bytes().splitlines()))


def test_another_rule_table_is_only_checked_for_continuity(host, receipt):
    receipt.write_bytes(receipt.read_bytes().replace(f'"{DIGEST}"'.encode(), b'"another"'))

    reply = host.call("audit", receipt)

    assert (reply.code, "not replayed" in reply.stdout) == (0, True)
    assert host.call("status", receipt)["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an agy-fsm receipt"),
        (b"# Notes\n", "not an agy-fsm"),
        (b"# agy-fsm receipt\n- format: `99`\n", "upgrade"),
    ],
)
def test_a_file_that_is_no_receipt_of_ours(host, content, cause):
    (host.folder / "file.md").write_bytes(content)

    reply = host.call("audit", host.folder / "file.md")

    assert (reply.code, cause in reply["reason"]) == (2, True)


def test_a_diagram_has_every_move_and_marks_the_path_taken(host, receipt):
    whole, taken = host.call("diagram", "--format", "dot").stdout, host.call("diagram", receipt).stdout

    moves = {(state_of(place), state_of(rule.to)) for rule in RULES if rule.to for place in rule.places}
    assert all(f'"{source}" -> "{target}"' in whole for source, target in moves if source != target)
    assert sorted(re.findall("▶ (.*)", taken)) == ["answer", "clear", "finish", "launch", "wake"]


def test_a_stage_that_the_rules_do_not_give():
    index = next(index for index, line in enumerate(LINES) if b'"stage":"inspect"' in line)

    assert (
        problem_row([*LINES[:index], LINES[index].replace(b'"inspect"', b'"verify"'), *LINES[index + 1 :]]) == index + 1
    )
