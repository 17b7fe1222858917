"""`diagram --job`."""

import re

import pytest

from agy_fsm.machine.job.rules import JOB_RULES

from ..e2e.steps import dirty_repository, doing, edit


def test_it_has_every_move(host):
    drawn = host.call("diagram", "--job", "--format", "dot").stdout

    moves = {(place, rule.to) for rule in JOB_RULES if rule.to for place in rule.places}
    assert all(f'"{source}" -> "{target}"' in drawn for source, target in moves)
    assert host.call("diagram", "--job", "--stages", "--json")["status"] == "INVALID_REQUEST"


@pytest.mark.git
@pytest.mark.sh
def test_it_marks_the_path_that_the_job_took(host):
    dirty_repository(host.workspace)
    run = host.run(doing(edit(3, "agy")), "--isolate")["run_id"]
    host.call("apply", run, "--verify", "false")

    marked = re.findall("▶ (.*)", host.call("diagram", "--job", run).stdout)

    assert sorted(marked) == ["apply", "check", "none applied", "roll-back", "rolled-back", "work"]
