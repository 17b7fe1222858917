"""Every warning: what a host should know that does not change the verdict."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from .check import Showing, showing_of
from .facts import Sign
from .run import Run
from .status import Status, judge

Condition = Callable[[Run], object]


class Meaning(NamedTuple):
    about: str
    text: str
    condition: Condition | None = None  # None if it is raised from outside the machine


def _signed(sign: Sign) -> Condition:
    return lambda run: sign in run.evidence.signs


def _found(field: str) -> Condition:
    return lambda run: run.findings and getattr(run.findings, field)


def _succeeded_as(showing: Showing) -> Condition:
    return lambda run: showing_of(run) is showing and judge(run) is Status.SUCCESS


def _carried_on_after_a_denial(run: Run) -> bool:
    return Sign.TOOL_DENIED in run.evidence.signs and judge(run) is not Status.HEADLESS_PERMISSION_BLOCKED


def _succeeded_with_errors(run: Run) -> bool:
    return Sign.FATAL in run.evidence.signs and judge(run) is Status.SUCCESS


def _ended_after_its_result(run: Run) -> bool:
    return run.signalled and run.evidence.status is not None and run.evidence.exit_code is None


def _changes_unknown(run: Run) -> bool:
    return run.findings is not None and run.findings.changed is None


def _edited_nothing(run: Run) -> bool:
    unchanged = run.findings is not None and run.findings.changed == 0
    return unchanged and run.terms.posture.mode == "accept-edits" and judge(run) is Status.SUCCESS


_REQUEST, _SETTINGS, _TURN = "The request", "agy's settings", "The turn"
_WORKSPACE, _CHECK, _FILES = "The workspace", "The check", "Our own files"


class Warn(Enum):
    """A member's name, in lower case, is its code. Whoever raises one may give a more particular text."""

    HINT_OUTSIDE = Meaning(_REQUEST, "A `--file` hint lies outside the exposed directories, and grants no access.")
    MANY_HINTS = Meaning(_REQUEST, "More than six hints set no priority.")
    TASK_MASKED = Meaning(_REQUEST, "The task holds a value that is taken for a secret, so agy got `[secret]` there.")
    OPTIONS_NOT_REPEATED = Meaning(_REQUEST, "This turn runs without a grant that the earlier one had.")
    NOT_REVIEWED = Meaning(_REQUEST, "A review's diff leaves out a changed secret file or a nested repository.")
    AGY_NOT_FOUND = Meaning(_REQUEST, "A dry run found no agy.")

    ACCOUNT_TERMS = Meaning(_SETTINGS, "agy uses an account's sign-in, on which Google's terms may forbid this use.")
    ALWAYS_PROCEED = Meaning(_SETTINGS, "agy's saved always-proceed setting approves every tool call.")
    SETTINGS_UNREADABLE = Meaning(_SETTINGS, "agy's settings file cannot be read.")
    MODE_DROPPED = Meaning(_SETTINGS, "agy warned that it did not apply `--mode`.", _signed(Sign.MODE_DROPPED))

    TOOL_DENIED = Meaning(
        _TURN,
        "A rule, a hook or a missing permission refused a tool, and agy went on without it.",
        _carried_on_after_a_denial,
    )
    QUESTION_UNANSWERED = Meaning(
        _TURN, "agy asked a question that nobody could answer, and went on without.", _signed(Sign.QUESTION)
    )
    HIDDEN_PATH_NAMED = Meaning(
        _TURN, "A step named a hidden path, and there was no view to keep it from reading that."
    )
    FALSE_CITATION = Meaning(_TURN, "A plan run's answer cites a file or a line that does not exist, which is marked.")
    SUBAGENT_WORKTREE = Meaning(_TURN, "A sub-agent worked in a folder of its own, which is not in the patch.")
    UNPARSED_LINES = Meaning(
        _TURN, "Some of agy's stdout was not an event that we know, and was skipped.", _signed(Sign.UNPARSED)
    )
    OVERSIZED_LINE = Meaning(
        _TURN, "A line of agy's output was longer than 64 MiB, and was skipped.", _signed(Sign.OVERSIZED)
    )
    AGY_REPORTED_ERRORS = Meaning(
        _TURN, "agy reported SUCCESS, but also printed an error; see the diagnostics.", _succeeded_with_errors
    )
    FORCED_EXIT = Meaning(
        _TURN, "agy did not exit after its result, so its process tree was ended.", _ended_after_its_result
    )
    SURVIVORS = Meaning(
        _TURN, "Some processes that the run started could not be ended, and may still run.", lambda run: run.survivors
    )

    CHANGES_UNKNOWN = Meaning(
        _WORKSPACE, "The workspace could not be compared, so files may have changed unseen.", _changes_unknown
    )
    NO_CHANGES = Meaning(
        _WORKSPACE, "The run could edit files, but none changed, whatever the response says.", _edited_nothing
    )
    SECRET_IN_PATCH = Meaning(
        _WORKSPACE,
        "The changes hold a secret. `diff` masks it, but `apply` and `patch_path` have it in full.",
        _found("secret_in_patch"),
    )
    VERIFY_WROTE = Meaning(
        _WORKSPACE,
        "The `--verify` command changed files. They are in the patch, as its own.",
        _found("changed_by_check"),
    )
    CHANGED_BY_OTHERS = Meaning(
        _WORKSPACE,
        "Files changed that no step of agy's could have changed. They are not in the patch, and undo leaves them.",
        _found("changed_by_others"),
    )
    GIT_CHANGED = Meaning(
        _WORKSPACE, "Git's own state changed: its refs, stash, index, config or hooks.", _found("git_changed")
    )
    IGNORED_CHANGED = Meaning(
        _WORKSPACE, "Ignored files that were there before were changed or removed.", _found("ignored_changed")
    )
    PACKAGES_CHANGED = Meaning(
        _WORKSPACE,
        "Installed packages changed. That is not in the patch, so neither undo nor apply carries it.",
        _found("packages_changed"),
    )
    NOT_LOOKED_AT = Meaning(
        _WORKSPACE,
        "Some ignored or linked folders could not be looked through, so files there may have changed unseen.",
        _found("not_looked_at"),
    )
    IGNORED_WRITES = Meaning(
        _WORKSPACE,
        "agy wrote files that git ignores. They are not in the patch, so undo and apply leave them.",
        _found("ignored_writes"),
    )
    IGNORED_LEFT_OUT = Meaning(
        _WORKSPACE, "Some ignored files of the workspace, or what its links lead to, are not in the copy."
    )
    OUTSIDE_WRITES = Meaning(
        _WORKSPACE, "agy wrote outside the workspace. Those files are not in the patch.", _found("outside_writes")
    )
    WRITES_DISCARDED = Meaning(
        _WORKSPACE, "The run tried to change files, and its private view discarded that.", _found("discarded_writes")
    )
    ORIGINAL_CHANGED = Meaning(
        _WORKSPACE, "The original workspace changed while this run worked in its copy.", _found("original_changed")
    )
    OVERLAPPING_RUNS = Meaning(
        _WORKSPACE,
        "Other runs shared the workspace, so their changes may not be told from this run's.",
        _found("overlapping_runs"),
    )

    CHECK_ALTERED = Meaning(_CHECK, "The check passes only with agy's changes to it.", _succeeded_as(Showing.ALTERED))
    CHECK_BLIND = Meaning(
        _CHECK, "The check exited 0 without reading any file that agy changed.", _succeeded_as(Showing.BLIND)
    )
    PACKAGES_NOT_INSTALLED = Meaning(
        _CHECK,
        "The patch asks for other packages, but none was installed, so the check ran on the old ones.",
        _found("uninstalled"),
    )

    TEMP_STORE = Meaning(_FILES, "The usual store cannot be written, so the run is kept in the temp directory.")
    OUTPUT_MOVED = Meaning(_FILES, "`--output` could not be written, so the handoff is in the store.")
    RAW_OUTPUT_INCOMPLETE = Meaning(_FILES, "Writing `--raw-output` failed part of the way.")
    RECEIPT_INCOMPLETE = Meaning(_FILES, "The disk refused the rest of the receipt.")
    NO_HANDOFF = Meaning(_FILES, "No handoff could be written.")

    @property
    def code(self) -> str:
        return self.name.lower()

    def saying(self, text: str = "") -> tuple[str, str]:
        """The warning as a request or an event carries it: its code and its text."""
        return self.code, text or self.value.text


def warnings_of(run: Run) -> dict[str, str]:
    """The warnings that follow from the run's evidence, with their texts."""
    return dict(warning.saying() for warning in Warn if warning.value.condition and warning.value.condition(run))
