"""`resume --isolate`: a conversation that began in the workspace goes on in a copy."""

import pytest

from ..e2e.steps import EDITS, blocked_after, doing, follow, resume
from ..files import lay_out, repository
from ..view.conftest import views  # noqa: F401 (a fixture)
from .answers import answering, finding

pytestmark = pytest.mark.git


@pytest.fixture
def app(host):
    repository(host.workspace, {"app.py": "old\n"})
    lay_out(host.workspace, {"app.py": "broken\n"})
    return host.workspace / "app.py"


def test_a_review_leads_to_a_fix_in_a_copy_that_can_be_applied_and_audited(host, app):
    host.script(answering(finding("app.py", 1, "broken")), doing(("write", "app.py", "fixed\n")))

    review = host.call("review")
    fix = follow(host, review)

    assert (fix["status"], fix["job_state"], app.read_text()) == ("SUCCESS", "unapplied", "broken\n")
    assert {"--mode=accept-edits", f"--conversation={fix['conversation_id']}"} <= set(host.launches[1]["argv"])
    assert "is now the user's original" in host.launches[1]["prompt"]
    assert (follow(host, fix)["status"], app.read_text()) == ("APPLIED", "fixed\n")
    assert host.call("audit", fix["run_id"], "--json")["agrees"]


@pytest.mark.linux
def test_in_a_view_the_copy_takes_the_place_of_what_was_reviewed(host, app, views):  # noqa: F811
    host.use_view()
    host.script(answering(finding(str(app), 1, "broken")), doing(("write", str(app), "fixed\n")))

    fix = follow(host, host.call("review"))

    assert (fix["status"], fix["changed_files"], app.read_text()) == ("SUCCESS", "1", "broken\n")


def test_an_unfinished_job_moves_into_a_copy_only_without_its_changes(host, app):
    first = host.run(blocked_after(("write", "app.py", "half\n")), *EDITS)

    refusal = resume(host, first, doing(("write", "app.py", "fixed\n")), "--isolate")
    assert (refusal["status"], follow(host, refusal)["status"]) == ("INVALID_REQUEST", "UNDONE")
    second = host.call("resume", first["run_id"], "Go on.", "--isolate")

    assert (second["status"], app.read_text()) == ("SUCCESS", "broken\n")
    assert (follow(host, second)["status"], app.read_text()) == ("APPLIED", "fixed\n")
    assert {row["run_id"]: row["job_state"] for row in host.call("list", "--json")["runs"]} == {
        first["run_id"]: "unapplied",
        second["run_id"]: "applied",
    }
