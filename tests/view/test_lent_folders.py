"""What an isolated run writes to the large ignored folders that its view lends it is seen like any other write."""

import pytest

from ..files import lay_out
from .runs import ISOLATE, doing

pytestmark = [pytest.mark.linux, pytest.mark.git, pytest.mark.usefixtures("project_in_view")]


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("echo new > node_modules/m.js", "modified node_modules/m.js"),
        ("rm -r node_modules/x", "node_modules/: 2 deleted: node_modules/x/a.js, node_modules/x/deep/b.js"),
        (
            "rm -r node_modules/x; mkdir -p node_modules/x/deep; echo a > node_modules/x/a.js",
            "deleted node_modules/x/d",
        ),
        ("rm node_modules/m.js; mkdir node_modules/m.js; touch node_modules/m.js/n", "1 added, 1 deleted"),
    ],
)
def test_changed_packages_are_named_by_the_run_and_by_apply(host, command, line):
    lay_out(host.workspace, {"node_modules/x/a.js": "a\n", "node_modules/x/deep/b.js": ""})

    reply = host.run(doing(command, "echo b > a.txt"), *ISOLATE)

    assert (reply["status"], reply.warnings, line in reply.handoff) == ("SUCCESS", {"packages_changed"}, True)
    applied = host.call("apply", reply["run_id"])
    assert (applied.warnings, line in applied["left_in_copy"]) == ({"packages_changed"}, True)


def test_they_stay_with_the_job_until_a_later_turn_takes_them_back(host):
    reply = host.run(doing("touch node_modules/new.js node_modules/m.js"), *ISOLATE)
    assert "added node_modules/new.js" in reply.handoff

    for command, is_named in (("echo b > a.txt", True), ("rm node_modules/new.js", False)):
        host.script(doing(command))
        reply = host.call("resume", reply["run_id"], "Go on.")

        assert (reply["status"], "packages_changed" in reply.warnings) == ("SUCCESS", is_named)


def test_layers_that_are_held_in_memory_are_read_too(host):
    store = {"AGY_FSM_HOME": str(host.workspace / "node_modules/store")}  # An overlay must not show its own layer.

    reply = host.run(doing("echo new > node_modules/m.js"), *ISOLATE, env=store)

    assert "modified node_modules/m.js" in reply.handoff
