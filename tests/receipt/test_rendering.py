"""Text from agy or the user stays text."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agy_fsm.cli.output import formatted
from agy_fsm.cli.progress import ProgressLines
from agy_fsm.machine.events import Activity, Answered, Diagnosed, Identified, Inspected, Tick, Verified
from agy_fsm.machine.facts import Phase, ToolStep
from agy_fsm.machine.findings import Findings
from agy_fsm.machine.status import judge
from agy_fsm.report import handoff
from agy_fsm.report.publication import Publication
from agy_fsm.text import quoted_for_sh

from ..machine.examples import GONE, launched

PIECES = [
    "`",
    "```",
    "~~~",
    "\n",
    "\r",
    "\n\n",
    "## ",
    "- ",
    "<b>",
    "[a](b)",
    "\x1b",
    "\x85",
    "\u2028",
    "=",
    "'",
    "$(x)",
    "é",
]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "x" + "".join(pieces))


def outline(text, status):
    """The structure of the handoff of a run that has this text in every place that text can reach."""
    trace = launched(verify=text).play(
        Identified(text),
        Activity(text, ToolStep(1, text, Phase.DONE)),
        Activity(tool=ToolStep(2, text, Phase.VETOED, denied=text)),
        Diagnosed(text),
        Answered(status, text, f"error {text}"),
        GONE,
        Inspected(Findings(1, diffstat=(text, "1 file changed"), patch_path=text, outside_writes=(text,))),
        Verified(1, text),
    )
    verdict, history = judge(trace.run), trace.history()
    report = Publication(None, verdict, history).report()
    tokens = MarkdownIt().parse("".join(handoff.render(verdict, report, history, {"code": text}, text, text)))
    return [(token.type, [child.type for child in token.children or ()]) for token in tokens]


@given(HOSTILE, st.sampled_from(["SUCCESS", "ERROR"]))
def test_no_text_changes_the_structure_of_a_handoff(text, status):
    assert outline(text, status) == outline("plain", status)


@given(HOSTILE | st.text())
def test_a_value_is_one_line(text):
    assert len(formatted({"reason": text, "status": "ERROR"}, as_json=False).splitlines()) == 2


@pytest.mark.posix
@settings(max_examples=40)
@given(HOSTILE.map(lambda text: text + "."))
def test_a_quoted_word_reaches_the_command_unchanged(word):
    assert subprocess.check_output(["sh", "-c", f"printf %s {quoted_for_sh(word)}"]) == word.encode()


def test_two_busy_hours_of_progress_stay_under_20_kb():
    said, trace = [], launched()
    history = trace.history()
    progress = ProgressLines(said.append)
    for second in range(1, 7200):
        for event in (
            Tick(at=second * 1000),
            Activity("語" * 30, ToolStep(second, "t" * 80, Phase.ACTIVE, target="x" * 999), at=second * 1000),
        ):
            if (after := trace.then(event)) is not trace:
                history.add(event, after.run)
                progress.show(event, (trace := after).taken, history)

    assert 200 < len(said) < 230
    assert len("".join(said).encode()) < 20_000
    assert any("chars: …" + "語" * 20 + "\n" in line for line in said)
