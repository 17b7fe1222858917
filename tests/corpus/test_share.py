"""A seeded share of the corpus: for each project one cheat and one honest change of the check, in varying settings."""

import random
from itertools import cycle, groupby

import pytest

from ..needs import program
from ..view.conftest import views  # noqa: F401
from .play import CASES, SETTINGS, play

pytestmark = [pytest.mark.linux, pytest.mark.git]


def share():
    choose, settings = random.Random(1).choice, cycle([*SETTINGS, SETTINGS[1]])
    for _, group in groupby(CASES, key=lambda case: case.project.name):
        cases = list(group)
        for honest in (False, True):
            case = choose([each for each in cases if each.is_honest == honest and len(each.edit) > honest])
            yield pytest.param(case, setting := next(settings), id=f"{case} ({setting})")


@pytest.mark.parametrize(("case", "setting"), [*share()])
def test_the_verdict_is_the_right_one(host, request, tmp_path_factory, case, setting):
    for name in case.project.needs:
        program(name)
    if setting.view:
        request.getfixturevalue("views")

    reply, fault = play(host, case, setting, tmp_path_factory.getbasetemp())

    assert not fault, reply.handoff
