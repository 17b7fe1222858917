"""The law bites: each fault that is planted in the product breaks the clause that it should."""

from typing import NamedTuple
from unittest import mock

import pytest

from agy_fsm.jobs.left_in_copy import LeftInCopy
from agy_fsm.jobs.leftovers import Leftovers
from agy_fsm.workspace.comparing.walk import Walk
from agy_fsm.workspace.secret_search import SecretSearch
from agy_fsm.workspace.writing.transfer import Plan

from .cases import Case, Command, Deed, Turn, Workspace
from .oracle import Breach

pytestmark = pytest.mark.git

APPLY, UNDO = Command("apply"), Command("undo")
EDIT = Deed("append", "a.txt")
_rows = Walk.rows


class Fault(NamedTuple):
    patch: object
    clause: str
    case: Case


FAULTS = {
    "a list of names decides where to look": Fault(
        mock.patch.object(Walk, "rows", lambda walk, top: iter(()) if "node_modules" in top else _rows(walk, top)),
        "named",
        Case(Workspace(), "edits", (Turn((Deed("append", "node_modules/p0/index.js"),)),)),
    ),
    "undo is silent on data of which there is no copy": Fault(
        mock.patch.object(Leftovers, "lines_of_unkept", return_value=[]),
        "restored",
        Case(Workspace(data_files=12, tight=("copies",)), "edits", (Turn((Deed("delete", "data"),)), UNDO)),
    ),
    "apply is silent on what stays in the copy": Fault(
        mock.patch.object(LeftInCopy, "lines", []),
        "delivered",
        Case(Workspace(), "isolated", (Turn((EDIT, Deed("append", "data/new/2.csv"))), APPLY)),
    ),
    "undo sets nothing aside": Fault(
        mock.patch("agy_fsm.jobs.transfers.keep_aside"),
        "kept",
        Case(Workspace(), "edits", (Turn((EDIT,), user=(Deed("append", "new.txt"),)), UNDO)),
    ),
    "env files are not read": Fault(
        mock.patch.object(SecretSearch, "look_again"),
        "masked",
        Case(Workspace(), "edits", (Turn((Deed("leak", "a.txt"),)),)),
    ),
    "an apply of one path writes nothing": Fault(
        mock.patch.object(Plan, "write"),
        "true",
        Case(Workspace(), "isolated", (Turn((EDIT, Deed("append", "new.txt"))), Command("apply", pick=0))),
    ),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_law_finds_the_fault(court, fault):
    court.hold(fault.case)

    with fault.patch, pytest.raises(Breach) as breach:
        court.hold(fault.case)

    assert breach.value.clause == fault.clause
