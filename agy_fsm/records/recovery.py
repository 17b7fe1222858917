"""The turn that would pick a run up again. It is suggested, never started."""

from collections.abc import Sequence

from ..machine.status import Status
from ..machine.terms import Posture
from .story import Story
from .text import our_command

_CUT_OFF = {
    *(Status.TIMEOUT, Status.IDLE_TIMEOUT, Status.INCOMPLETE, Status.NO_TERMINAL_RESULT),
    *(Status.INTERRUPTED, Status.ABANDONED, Status.QUOTA_EXHAUSTED, Status.ERROR, Status.AUTH_REQUIRED),
}
_GO_ON = (
    "Check the workspace for what is already done, and do not repeat it. Finish only what remains of the task, "
    "then give your changes or findings, how you verified them, and any limits that remain open."
)


def recovery_prompt(status: Status, story: Story) -> str:
    """Empty if there is no conversation, or nothing to pick up."""
    if not story.conversation:
        return ""
    if status in _CUT_OFF:
        return f"Your previous turn was cut off before it finished. {_GO_ON}"
    if status is Status.HEADLESS_PERMISSION_BLOCKED:
        return f"Your previous turn stopped at a permission request. Use only what is now allowed. {_GO_ON}"
    if status is Status.NO_FINAL_RESPONSE:
        return "Your previous turn ended without an answer. Do no more work; give your final answer now."
    if status is Status.SCHEMA_MISMATCH and story.findings:
        return f"Your structured output was not accepted: {story.findings.schema_error}. Submit a valid one."
    if status is Status.VERIFY_FAILED and story.verification:
        return f"The check of your work did not pass. Fix the cause. Its output ends:\n\n{story.verification.tail}"
    return ""


def grants(posture: Posture) -> dict[str, list[str]]:
    """The options that give authority or run a command. `resume` never takes these from a stored file."""
    options = {
        "--dangerously-skip-permissions": ["--dangerously-skip-permissions"] * posture.skip_permissions,
        "--trust-workspace": ["--trust-workspace"] * posture.trust_workspace,
        "--allow": _repeated("--allow", posture.allow),
        "--add-dir": _repeated("--add-dir", posture.add_dirs),
        "--verify": _repeated("--verify", [posture.verify]),
        "--agy-binary": _repeated("--agy-binary", [posture.agy_binary]),
    }
    return {option: words for option, words in options.items() if words}


def resume_command(run_id: str, posture: Posture, also_allow: Sequence[str] = ()) -> str:
    repeated = (word for words in grants(posture).values() for word in words)
    added = _repeated("--allow", [rule for rule in also_allow if rule not in posture.allow])
    return our_command("resume", run_id, *repeated, *added)


def _repeated(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values if value for word in (option, value)]
