"""A short cut for nearly every line of a long answer: one that is like the line before, but for its text."""

import re
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from .values import as_object

_BEFORE_THE_TEXT = re.compile(r'"text_delta": ?"')


class DeltaLine(NamedTuple):
    """What stands before and after the text in the lines of one open step. Only the text then needs decoding."""

    before: str
    after: str

    @classmethod
    def like(cls, line: str, message: dict[str, Any]) -> "DeltaLine | None":
        """None unless the line, which decodes as `message`, adds to an open response and does nothing else."""
        step = as_object(message.get("step_update")) if message.get("event") == "step_update" else {}
        adds_text = (
            step.get("step_type") == "agent_response" and step.get("state") == "ACTIVE" and "tool_name" not in step
        )
        if not (adds_text and line.count("text_delta") == 1 and (key := _BEFORE_THE_TEXT.search(line))):
            return None
        text, end = _string_at(line, key.end())
        return cls(line[: key.end()], line[end:]) if text == step.get("text_delta", False) else None

    def delta_in(self, line: str) -> str | None:
        """None if the line differs in anything but its text."""
        if not line.startswith(self.before):
            return None
        text, end = _string_at(line, len(self.before))
        return text if line[end:] == self.after else None


def _string_at(line: str, start: int) -> tuple[str | None, int]:
    """The JSON string whose opening quote ends at `start`, and where it ends."""
    try:
        return scanstring(line, start, False)  # type: ignore[no-any-return]
    except ValueError:
        return None, start
