"""`--verify` and `--json-schema`, which need no git."""

import json
import sys
from pathlib import Path

import pytest

from ..host import GOOD, INIT, ROOT, failure, until

SCHEMA = json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})


def python(host, code):
    (host.folder / "check.py").write_text(code)
    return f'"{sys.executable}" "{host.folder / "check.py"}"'


def stubborn_check(host):
    code = f"import runpy, sys; sys.argv[1:] = [{str(host.stage)!r}, 'child']\n"
    return python(host, code + f"exec(runpy.run_path({str(ROOT / 'tests/simulator/agy.py')!r})['STUBBORN'])")


@pytest.mark.parametrize(("code", "verdict"), [(0, ("SUCCESS", 0)), (3, ("VERIFY_FAILED", 7))])
def test_verification_runs_in_the_workspace(host, code, verdict):
    check = python(host, f"print('noise\\n' * 9999, open('a.txt').read()); exit({code})")

    reply = host.run([INIT, ("write", "a.txt", "agy wrote this"), *GOOD[1:]], "--verify", check)

    assert reply.verdict == verdict
    assert f"exit code {code}" in reply.handoff.partition("## Response")[0]
    assert "agy wrote this" in reply.handoff
    assert len(reply.handoff) < 10_000


def test_a_failed_turn_is_not_verified(host):
    reply = host.run(failure("unknown agent"), "--verify", "echo > verified", "--no-baseline")

    assert "not run" in reply.handoff
    assert not (host.workspace / "verified").exists()


def test_a_verification_that_runs_out_of_time_is_ended(host):
    reply = host.run(GOOD, "--verify", stubborn_check(host), "--verify-timeout", "1s")

    assert (reply["status"], host.survivors()) == ("VERIFY_FAILED", [])
    assert "did not finish" in reply["reason"]


def test_a_cancel_during_verification(host):
    call = host.start("Do it.", "--verify", stubborn_check(host), "--no-baseline")
    until(lambda: len([*host.stage.glob("pid-*")]) == 2)

    assert (host.call("cancel", call.run_id)["status"], host.survivors()) == ("INTERRUPTED", [])


def test_valid_structured_output_counts_as_the_response(host):
    (host.folder / "schema.json").write_text(SCHEMA, "utf-8-sig")

    reply = host.run([INIT, ("result", {"structured_output": {"n": 1}})], "--json-schema", host.folder / "schema.json")

    assert reply["status"] == "SUCCESS"
    assert json.loads(Path(reply["structured_output_path"]).read_text()) == {"n": 1}


@pytest.mark.parametrize(
    ("schema", "fields", "cause"),
    [
        (SCHEMA, {}, "returned none"),
        (SCHEMA, {"structured_output": {"n": "one"}}, "$.n"),
        ('{"type": "object", "$ref": "other.json"}', {"structured_output": {}}, "cannot be checked"),
    ],
)
def test_other_structured_output_is_a_mismatch(host, schema, fields, cause):
    reply = host.run([*GOOD[:2], ("result", fields)], "--json-schema", schema)

    assert reply.verdict == ("SCHEMA_MISMATCH", 7)
    assert cause in reply["reason"]
    assert "structured_output_path" not in reply
