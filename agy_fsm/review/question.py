"""What agy is asked in a review of changes, and the shape of its answer."""

import json
from collections.abc import Sequence

from ..text import listed

SEVERITIES = ("critical", "high", "medium", "low")
_TEXT = {"type": "string"}
_FINDING = {
    "severity": _TEXT | {"enum": SEVERITIES},
    "title": _TEXT,
    "file": _TEXT,
    "line": {"type": "integer"},
    "quote": _TEXT,
    "explanation": _TEXT,
}
_ANSWER = {
    "summary": _TEXT,
    "findings": {"type": "array", "items": {"type": "object", "properties": _FINDING, "required": [*_FINDING]}},
}
# Spelt as a run's terms hold it, since a review of changes is known by it.
SCHEMA = json.dumps(
    {"title": "agy-fsm review", "type": "object", "properties": _ANSWER, "required": [*_ANSWER]}, separators=(",", ":")
)

_HOW = """\
Attachment 1 is the diff, and the workspace holds the files as they are after it. Read as much around a change as you \
need to judge it. Report what the changes get wrong: bugs, security holes, lost data, broken callers, and behaviour \
that lacks a test. Leave out matters of taste. If nothing is wrong, report no finding.

Answer in the given schema. `summary` is your judgement in a few sentences. In each finding, `file` is the path from \
the workspace, and `line` is the line's number in that file. `quote` is the line or the few adjacent lines at fault, \
copied exactly, without the diff's signs and with nothing left out; for a fault of removal, quote what was removed. \
`explanation` says what goes wrong and when. Each quote is checked against the file. `[secret]` stands for a value \
that is masked for you, and is not in the file."""


def task_for(subject: str, focus: str, left_out: Sequence[str]) -> str:
    opening = f"Review {subject}." + (f" Focus on this: {focus}" if focus else "")
    omission = f"Changes to these are left out of the diff on purpose: {listed([*map(json.dumps, left_out)], 20)}."
    return "\n\n".join([opening, _HOW, *([omission] if left_out else [])])
