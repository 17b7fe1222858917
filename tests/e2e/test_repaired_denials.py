"""`--repair` after a soft denial."""

import pytest

from ..host import GOOD
from .steps import EDITS, PLAN, blocked_after, doing, python


def test_agy_is_told_to_go_on_without_the_command_and_is_granted_nothing(host):
    host.script(blocked_after(), GOOD)

    reply = host.call("Do the task.", *PLAN, "--allow", "read-only", "--repair", "1")

    assert (reply.verdict, reply["repairs"], "tool_denied" in reply.warnings) == (("SUCCESS", 0), "1", True)
    first, second = host.launches
    assert all(text in second["prompt"] for text in ("stays refused", '- "make"'))
    [added] = (word for word in second["argv"] if word not in first["argv"] and "timeout" not in word)
    assert added == f"--conversation={reply['conversation_id']}"


def test_when_the_rounds_run_out_the_run_is_blocked(host):
    reply = host.run(blocked_after(), *PLAN, "--repair", "2")

    assert (reply["status"], len(host.launches)) == ("HEADLESS_PERMISSION_BLOCKED", 3)
    assert "command(make)" in reply["next"]


@pytest.mark.git
def test_a_round_that_only_gets_past_a_denial_leaves_the_check_its_own(host):
    host.script(blocked_after(), GOOD, doing(("write", "done", "")))

    reply = host.call("Do the task.", *EDITS, "--verify", python("os.stat('done')"), "--repair", "2")

    assert (reply["status"], reply["repairs"]) == ("SUCCESS", "2")
    assert "did not pass" in host.launches[2]["prompt"]
