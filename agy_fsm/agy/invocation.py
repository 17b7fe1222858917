"""agy's command line."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import durationpy

from .. import files
from ..machine.terms import Terms

# Windows allows a command line 32,767 characters in all, and quoting may double a value's length.
LONGEST_ARGUMENT = 6000


def go_duration(milliseconds: int) -> str:
    return str(durationpy.to_str(timedelta(milliseconds=milliseconds)))


def inline_or_filed(value: str, file: Path) -> str:
    """A value for `--settings` or `--json-schema`. A long one is written to a private file, and its path stands in."""
    if len(value) <= LONGEST_ARGUMENT:
        return value
    files.write_private(file, value)
    return str(file)


def command_line(agy: Path, terms: Terms, exposed: Sequence[Path], settings: str, budget: int) -> list[str]:
    """Every value is attached with `=`, so none can be taken for a flag. The prompt is never here."""
    posture = terms.posture
    values = {
        "mode": posture.mode,
        "model": posture.model,
        "effort": posture.effort,
        "agent": posture.agent,
        "conversation": terms.conversation,
        "json-schema": posture.json_schema,
        "settings": settings,
    }
    switches = {
        "sandbox": posture.sandbox,
        "dangerously-skip-permissions": posture.skip_permissions,
        "continue": terms.continue_latest,
    }
    return [
        str(agy),
        "--input-format=stream-json",
        "--output-format=stream-json",
        f"--print-timeout={go_duration(budget)}",
        *(f"--add-dir={directory}" for directory in exposed),
        *(f"--{name}={value}" for name, value in values.items() if value),
        *(f"--{name}" for name, given in switches.items() if given),
    ]
