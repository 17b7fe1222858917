"""The values that events carry. They are the machine's words for things, whatever agy's are."""

from dataclasses import dataclass
from enum import StrEnum


class Sign(StrEnum):
    """Something learnt from agy's diagnostics or from the shape of its stream, never from its answer."""

    SIGN_IN_PROMPT = "sign-in-prompt"
    SIGNED_OUT = "signed-out"
    SANDBOXED = "sandboxed"
    CONVERSATION_MISSING = "conversation-missing"
    QUOTA = "quota"
    DENIED = "denied"
    TOOL_DENIED = "tool-denied"
    PRINT_TIMEOUT = "print-timeout"
    INTERRUPTED = "interrupted"
    WORK_KILLED = "work-killed"
    REJECTED = "rejected"
    REGION = "region"
    UNFINISHED = "unfinished"
    FATAL = "fatal"
    MODE_DROPPED = "mode-dropped"
    UNPARSED = "unparsed"
    OVERSIZED = "oversized"


class Phase(StrEnum):
    ACTIVE = "active"
    DONE = "done"
    FAILED = "failed"
    # A soft denial ends the turn. After a deny rule or a hook's veto, the model carries on.
    SOFT_DENIED = "soft-denied"
    VETOED = "vetoed"


@dataclass(frozen=True)
class ToolStep:
    index: int
    name: str
    phase: Phase
    read_only: bool = False
    # A tool's arguments are not recorded, apart from the path it wrote or the target it was denied.
    wrote: str = ""
    denied: str = ""
    names_original: bool = False


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_read: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input + other.input, self.output + other.output, self.cache_read + other.cache_read)


@dataclass(frozen=True)
class Findings:
    """What the workspace and the structured output looked like after the turn. Lists are samples."""

    changed: int | None = None
    unknown_because: str = ""
    paths: tuple[str, ...] = ()
    diffstat: tuple[str, ...] = ()
    patch_path: str = ""
    out_of_scope: tuple[str, ...] = ()
    # Completed writes that the comparison could not see, by where they landed.
    ignored_writes: tuple[str, ...] = ()
    outside_writes: tuple[str, ...] = ()
    # Those of the writes that break plan mode or a scope; and those that escaped an isolated copy.
    stray_writes: tuple[str, ...] = ()
    original_writes: tuple[str, ...] = ()
    original_changed: bool = False
    overlapping_runs: tuple[str, ...] = ()
    structured_output_path: str = ""
    schema_error: str = ""


@dataclass(frozen=True)
class Report:
    """What the host is told, in the order of the output keys. Empty ones do not apply."""

    conversation_id: str = ""
    output_path: str = ""
    prompt_file_path: str = ""
    raw_output_path: str = ""
    changed_files: int | str = ""
    patch_path: str = ""
    structured_output_path: str = ""
    attempts: int = 0
    warnings: tuple[str, ...] = ()
    reason: str = ""
    next: str = ""
    tools_completed: int = 0
    response_chars: int = 0
