"""What agy is told, and how it travels."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..machine.terms import Posture

# agy silently drops all but the first 192,000 bytes or so of a message. This stays well clear of that.
INLINE_LIMIT = 60 * 1024
# Fixed, so that a task which starts with `/` or `-` is never read as a command.
FIRST_LINE = "Another coding agent is delegating one bounded task to you."


def assemble(task: str, directory: Path, hints: Sequence[str], posture: Posture) -> str:
    sections = [FIRST_LINE, f"Task:\n{task}", f"Workspace: {directory}"]
    if posture.add_dirs:
        sections.append(_listed("Other directories that you may use", posture.add_dirs))
    if hints:
        sections.append(_listed("Look here first", hints))
    if posture.scope:
        sections.append(_listed("Change only paths that match these gitignore patterns", posture.scope))
    rules = [
        "Stay in the workspace and any other directory named above.",
        "If the task needs only a text answer, give it without using tools.",
        "Keep exploration in proportion to the task, and hand in your evidence before time runs out.",
        "End with your changes or findings, how you verified them, and any limits that remain open.",
    ]
    if posture.read_only:
        rules.insert(1, "This is plan mode: change nothing. Prefer the native read-only file tools to the shell.")
    return "\n\n".join([*sections, _listed("Delegation contract", rules)]) + "\n"


def opening_of_task(prompt: str) -> str:
    return prompt.partition("Task:\n")[2].strip().partition("\n")[0]


def pointer_to(staged: Path) -> str:
    return (
        f"{FIRST_LINE}\n\nThe request is too long for this message, so it is in this file:\n{staged}\n\n"
        "Read the whole file first, even if the task needs only a text answer or forbids tools. Then do as it says.\n"
    )


def as_message(prompt: str) -> bytes:
    return json.dumps({"event": "user", "message": {"content": prompt}}, ensure_ascii=False).encode() + b"\n"


def fits_inline(prompt: str) -> bool:
    return len(as_message(prompt)) <= INLINE_LIMIT


def _listed(title: str, items: Sequence[str]) -> str:
    return "\n".join([f"{title}:", *(f"- {item}" for item in items)])
