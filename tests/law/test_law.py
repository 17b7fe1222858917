"""The law holds for a seeded sample of cases, and for each that once broke it. `make soak` walks many more."""

import ast
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings

from ..conftest import PLATFORM_MARKS
from ..files import ON_WINE
from .cases import Case, Check, Command, Deed, Save, Turn, Workspace

pytestmark = pytest.mark.git

UNDO = Command("undo")
PINNED = {
    "a command writes where an editor would": Case(
        Workspace(), "edits", (Turn((Deed("append", ".idea/misc.xml"),)), UNDO)
    ),
    "the user saves a file that a tool wrote": Case(
        Workspace(), "edits", (Turn((Deed("append", "a.txt", by_tool=True),), user=(Deed("prepend", "a.txt"),)), UNDO)
    ),
    "an applied job is applied again, over a later edit": Case(
        Workspace(),
        "edits",
        (
            Turn((Deed("append", "new.txt", by_tool=True),)),
            Save((Deed("prepend", "new.txt"),)),
            Command("apply", insists=True),
            UNDO,
        ),
    ),
    "agy writes to a folder of the copy that is too large to look through": Case(
        Workspace(tight=("entries",)),
        "isolated",
        (Turn(tuple(Deed("append", f"data/{number}.csv") for number in range(30))), Command("apply")),
    ),
    "the check of an apply writes to such a folder": Case(
        Workspace(data_files=30, tight=("entries",)),
        "isolated",
        (
            Turn((Deed("append", "a.txt"),)),
            Command("apply", check=Check(passes=False, deeds=(Deed("append", "data/9.csv"),))),
            UNDO,
        ),
    ),
    "the user edits a binary file between two turns that write it": Case(
        Workspace(),
        "edits",
        (
            Turn((Deed("overwrite", "image.bin"),), is_cut_off=True),
            Save((Deed("append", "image.bin"),)),
            Turn((Deed("append", "image.bin"),)),
            UNDO,
        ),
    ),
    "the user edits a file that the check of an apply wrote": Case(
        Workspace(),
        "isolated",
        (
            Turn((Deed("append", "a.txt"),)),
            Command("apply", check=Check(deeds=(Deed("append", "notes.txt"),))),
            Save((Deed("append", "notes.txt"),)),
            UNDO,
        ),
    ),
    "a turn that wrote through a link of its copy is applied before the next": Case(
        Workspace(links="absolute" * PLATFORM_MARKS["links"]),
        "isolated",
        (
            Turn((Deed("append", "shared/new.txt", by_tool=True),), is_cut_off=True),
            Command("apply"),
            Turn((Deed("append", "a.txt"),)),
            UNDO,
        ),
    ),
    "the user makes a file anew that agy removed, and of which there was no copy": Case(
        Workspace(tight=("copies",)),
        "edits",
        (Turn((Deed("delete", "data/large.db"),)), Save((Deed("append", "data/large.db"),)), UNDO),
    ),
    "the user adds a secret during a turn, and agy quotes it at once": Case(
        Workspace(), "edits", (Turn(user=(Deed("add a secret", ".env"),), then=(Deed("tell"),)),)
    ),
    "agy removes a link that its copy has in another spelling": Case(
        Workspace(links="absolute" * PLATFORM_MARKS["links"]),
        "isolated",
        (Turn((Deed("delete", "alias.txt"),)), Command("apply", insists=True), UNDO),
    ),
    "the first of three turns changes only an ignored file of its copy": Case(
        Workspace(),
        "isolated",
        (
            *(Turn((Deed("append", path),), is_cut_off=True) for path in ("data/new/2.csv", "a.txt", "new.txt")),
            Command("apply"),
        ),
    ),
    "the env file is committed, and gains a secret in a later turn": Case(
        Workspace(),
        "edits",
        (
            Turn((Deed("overwrite", ".gitignore"), Deed("commit all")), is_cut_off=True),
            Turn(user=(Deed("add a secret", ".env"),), then=(Deed("tell"),)),
        ),
    ),
    "a later turn reverts what the user saved during an earlier one": Case(
        Workspace(),
        "edits",
        (
            Turn((Deed("append", "new.txt"),), user=(Deed("append", "a.txt"),), is_cut_off=True),
            Turn((Deed("revert"),)),
        ),
    ),
}


def test_the_law_holds(court):
    # Shrinking takes minutes, and a case is short as it is.
    @settings(max_examples=25 if ON_WINE else 60, phases=[Phase.generate])
    @given(court.cases())
    def holds(case):
        if court.is_news(case):
            court.hold(case)

    holds()

    assert court.seen.keys() >= {"run SUCCESS", "apply APPLIED", "undo UNDONE", "export EXPORTED"}


@pytest.mark.parametrize("name", PINNED)
def test_it_holds_where_it_once_did_not(court, name):
    court.hold(PINNED[name])


@pytest.mark.parametrize("module", ["oracle", "disk", "words"])
def test_the_oracle_imports_nothing_of_the_products(module):
    tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text("utf-8"))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    own = ("from .disk ", "from .words ")

    assert [line for line in imports if "agy_fsm" in line or (" ." in line and not line.startswith(own))] == []
