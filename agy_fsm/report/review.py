"""A review's findings for their readers: as output keys, and as a list that a person can read."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..machine.facts import Review, ReviewFinding
from ..text import one_line, visible

# The room for each list, in characters of JSON. With the summary, a result then fits every host.
LISTS = {"findings": 10_000, "unconfirmed_findings": 4_000}
_LONGEST = {"title": 200, "file": 300, "quote": 500, "explanation": 1500}


def keys_of(review: Review) -> dict[str, Any]:
    """What does not fit is counted, and is in the handoff."""
    keys: dict[str, Any] = {}
    for (name, room), findings in zip(LISTS.items(), (review.findings, review.unconfirmed), strict=True):
        if findings or name == "findings":
            keys[name] = [*_as_many_as_fit(findings, room)]
            keys[f"{name}_left_out"] = len(findings) - len(keys[name]) or ""
    return keys


def as_list(findings: Iterable[Mapping[str, Any]]) -> str:
    """Each line is indented, so that none of agy's can pass for a key of ours."""
    entries = []
    for finding in findings:
        heading = one_line("[{severity}] {file}:{line}: {title}".format_map(finding))
        entries += [f"  {heading}\n", indented(finding["quote"], "    > "), indented(finding["explanation"], "    ")]
        entries += [f"    ({finding['note']})\n"] if finding.get("note") else []
    return "".join(entries)


def indented(text: str, margin: str = "  ") -> str:
    return "".join(f"{margin}{line}".rstrip() + "\n" for line in visible(text).splitlines())


def _as_many_as_fit(findings: Sequence[ReviewFinding], room: int) -> Iterator[dict[str, Any]]:
    for finding in findings:
        keys = {name: value for name, value in vars(finding).items() if value or name != "note"}
        keys |= {name: f"{keys[name][:most]}…" for name, most in _LONGEST.items() if len(keys[name]) > most}
        if (room := room - len(json.dumps(keys, ensure_ascii=False))) < 0:
            return
        yield keys
