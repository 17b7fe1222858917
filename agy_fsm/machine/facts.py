"""The values that events carry. They are the machine's words for things, whatever agy's are."""

from enum import StrEnum

from ..frozen import Frozen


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
    PROMPT_TAKEN = "prompt-taken"
    QUESTION = "question"
    WAITING = "waiting"  # for background tasks
    KEY_MISSING = "key-missing"
    KEY_REJECTED = "key-rejected"
    ACCOUNT_REFUSED = "account-refused"
    FORBIDDEN = "forbidden"
    CERTIFICATE = "certificate"
    CRASH = "crash"
    CUT_SHORT = "cut-short"  # The turn failed in the middle of its text, or before any text followed its last tool.
    EXPIRED = "expired"  # Its keeper ended agy at the hard limit, while the supervisor was not running.


class Phase(StrEnum):
    ACTIVE = "active"
    DONE = "done"
    FAILED = "failed"
    # A soft denial ends the turn. After a deny rule or a hook's veto, the model carries on.
    SOFT_DENIED = "soft-denied"
    VETOED = "vetoed"


class Capability(StrEnum):
    """Something that a run's isolation does. Code asks for the one that it relies on, never for a back end."""

    CONFINE = "confine"  # A write outside the exposed folders, the temp directory and agy's state fails.
    DISCARD = "discard"  # A write in the exposed folders succeeds, and is thrown away.
    RELOCATE = "relocate"  # The isolated copy is seen at the workspace's own path, where it covers the original.
    HIDE = "hide"  # The hidden paths cannot be read.


class ToolStep(Frozen):
    index: int
    name: str
    phase: Phase
    read_only: bool = False
    target: str = ""  # the command line, path, URL, MCP tool or sub-agent; masked and bounded
    exit_code: int | None = None  # of a command, where agy reports one
    wrote: str = ""  # the path, once a file tool has written it
    denied: str = ""  # the target, if the step was refused
    folder: str = ""  # where a sub-agent works, if that is not the workspace
    corrects: bool = False  # agy showed this step as done, and had in fact refused it
    names_original: bool = False
    redirects: tuple[str, ...] = ()  # the files that a command's redirects write
    hidden: tuple[str, ...] = ()  # the hidden paths that it names, where nothing keeps it from reading them


class Usage(Frozen):
    input: int = 0
    output: int = 0
    cache_read: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input + other.input, self.output + other.output, self.cache_read + other.cache_read)

    @property
    def tokens(self) -> int:
        """The total as agy counts it, which leaves out what was read from the cache."""
        return self.input + self.output


class Call(Frozen):
    """A command of ours to suggest. Each front end spells it in its own way."""

    verb: str
    # Each is an option's name and its value. A switch has an empty value, and a list repeats its name.
    arguments: tuple[tuple[str, str], ...] = ()


class Artifact(Frozen):
    """A file of the run, with the digest of what was written to it."""

    role: str  # prompt, attachment, patch, structured-output or handoff
    path: str
    sha256: str


class ReviewFinding(Frozen):
    """A fault that agy reports in a review of changes."""

    severity: str
    title: str
    file: str
    line: int
    quote: str
    explanation: str
    note: str = ""  # ours: what we corrected, where the quote lies, or why it is unconfirmed


class Review(Frozen):
    """Each list has the worst first."""

    summary: str
    findings: tuple[ReviewFinding, ...] = ()
    unconfirmed: tuple[ReviewFinding, ...] = ()


class Report(Frozen):
    """What the host is told, in the order of the output keys. Empty ones do not apply."""

    conversation_id: str = ""
    output_path: str = ""
    prompt_file_path: str = ""
    raw_output_path: str = ""
    changed_files: int | str = ""
    patch_path: str = ""
    structured_output_path: str = ""
    check: str = ""  # a `Showing`
    attempts: int = 0
    repairs: int = 0
    tokens: int | None = None  # None in a receipt that did not record them
    warnings: tuple[str, ...] = ()
    reason: str = ""
    next: str = ""  # what to do, in words that `call` may complete
    call: Call | None = None
    response: str = ""  # its beginning, if it is long
    review: Review | None = None
    tools_completed: int = 0
    response_chars: int = 0
    artifacts: tuple[Artifact, ...] = ()
