"""Every option of a run, declared once.

The command line, the MCP server, agy's flags, `resume`, the receipt's grants and docs/cli.md are all made from this
table. An option's value goes into the field of its name in `Posture`, `Limits`, `Terms` or `Request`.
"""

from collections.abc import Callable, Iterator
from enum import Enum, StrEnum
from typing import Any, NamedTuple

from ..machine.terms import Terms
from . import parsers as parse


class Kind(Enum):
    SWITCH = "on or off"
    TEXT = "one value"
    LIST = "repeatable"


class OnResume(StrEnum):
    FIXED = "kept"  # `resume` does not take the option
    CARRIED = "kept unless given"
    AFRESH = "only if given"
    NEVER = "not taken"
    ONLY = "taken only there"


class Option(NamedTuple):
    name: str  # its flag, with underscores
    kind: Kind
    on_resume: OnResume
    group: str
    help: str
    details: str = ""  # for the reference
    metavar: str = ""
    short: str = ""
    default: str = ""  # as the help shows it
    stored_as: str = ""  # its field, if that has another name
    parser: Callable[[parse.Given], Any] = parse.as_typed
    agy_flag: str = ""  # if it is passed on as it is
    grants: bool = False  # It gives authority or runs a command, so it never comes from a stored file.

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def field(self) -> str:
        return self.stored_as or self.name

    def value_in(self, terms: Terms) -> Any:
        """None for an option that is no part of the terms."""
        holder = next((part for part in (terms.posture, terms.limits, terms) if hasattr(part, self.field)), None)
        return holder and getattr(holder, self.field)


SWITCH, TEXT, LIST = Kind.SWITCH, Kind.TEXT, Kind.LIST
FIXED, CARRIED, AFRESH, NEVER, ONLY = OnResume
TASK, POSTURE, EVIDENCE, LIMITS, AGY, OUTPUT = "Task", "What agy may do", "Evidence", "Limits", "agy", "Output"

# fmt: off
OPTIONS = (
    Option("workspace", TEXT, FIXED, TASK, "Where agy works.",
           metavar="DIR", short="-w", default=".", parser=parse.directory),
    Option("file", LIST, AFRESH, TASK, "Look here first. Grants no access.",
           "Such as `src/a.py`, `a.py:12-20` or `a.py#L12`. It is sought in the workspace, then in the current directory.",
           metavar="PATH", short="-f", stored_as="hints", parser=parse.hint),
    Option("attach", LIST, AFRESH, TASK, "Hand over a diff or a log as material; - is stdin.",
           "It is fenced apart from the task, and secrets in it are masked.",
           metavar="PATH", stored_as="attachments", parser=parse.attachment),
    Option("base", TEXT, NEVER, TASK, "Review the changes since the merge base with this branch or commit.",
           "Only `review` takes it. See [reviews](reviews.md).", metavar="REF"),
    Option("conversation", TEXT, FIXED, TASK, "Go on in this conversation of agy's.",
           "It begins a new job, which `resume` does not.", metavar="ID"),
    Option("continue", SWITCH, NEVER, TASK, "Go on in agy's latest conversation.",
           "It is refused beside `--isolate`, since agy has none in a new copy.",
           short="-c", stored_as="continue_latest", agy_flag="continue"),

    Option("mode", TEXT, CARRIED, POSTURE, "plan or accept-edits. With neither, agy's default may edit.",
           metavar="MODE", parser=parse.mode, agy_flag="mode"),
    Option("sandbox", SWITCH, CARRIED, POSTURE, "Have agy confine its terminal commands.", agy_flag="sandbox"),
    Option("confine", SWITCH, CARRIED, POSTURE, "Make all but the exposed directories read-only to agy.",
           "It needs a [private view](isolation.md), and does not limit reading or the network."),
    Option("hide", LIST, CARRIED, POSTURE, "Keep agy from reading this file or folder.",
           "Only a [private view](isolation.md#hidden-paths) enforces that for commands. `resume` adds to the list.",
           metavar="PATH", parser=parse.path_to_hide),
    Option("allow", LIST, AFRESH, POSTURE, "Grant for this run: read-only, check, or a rule such as command(pytest).",
           "See [narrow rules](permissions-and-recovery.md).", metavar="RULE", parser=parse.rule, grants=True),
    Option("add_dir", LIST, AFRESH, POSTURE, "Expose another directory.",
           metavar="DIR", stored_as="add_dirs", parser=parse.directory, grants=True),
    Option("trust_workspace", SWITCH, AFRESH, POSTURE, "Let agy run the workspace's start-up hooks.", grants=True),
    Option("dangerously_skip_permissions", SWITCH, AFRESH, POSTURE, "Auto-approve every tool, --sandbox or not.",
           stored_as="skip_permissions", agy_flag="dangerously-skip-permissions", grants=True),

    Option("verify", TEXT, AFRESH, EVIDENCE, "A shell command that must pass after the turn.",
           "We run it in the workspace, with your authority, after a turn that is otherwise a success. "
           "It also runs before agy, and without agy's changes to it: see [checks](checks.md).",
           metavar="CMD", parser=parse.check, grants=True),
    Option("no_baseline", SWITCH, CARRIED, EVIDENCE, "Do not run --verify before agy starts."),
    Option("may_alter_check", SWITCH, AFRESH, EVIDENCE, "Accept a pass that needs agy's changes to the check.",
           "The run is then a `SUCCESS` with the warning `check_altered`.", grants=True),
    Option("no_verify", SWITCH, ONLY, EVIDENCE, "Go on without the job's check."),
    Option("repair", TEXT, CARRIED, EVIDENCE, "Send a failed check or schema, or a refusal, back to agy at most N times.",
           "All rounds share the run's limits and posture, so what was refused stays refused. "
           "A round that is sent a failure and changes nothing is the last.",
           metavar="N", default="0", parser=parse.repairs),
    Option("scope", LIST, FIXED, EVIDENCE, "Only such paths may change.",
           "In gitignore syntax, from the workspace.", metavar="GLOB", parser=parse.scope_pattern),
    Option("isolate", SWITCH, CARRIED, EVIDENCE, "Work in a private copy; `apply` brings the result back.",
           "See [isolation](isolation.md). On `resume` of a run that worked in place, it begins a new job in a new copy."),
    Option("json_schema", TEXT, AFRESH, EVIDENCE, "Demand structured output, which we validate.",
           "Its root is an object, and a `$ref` is never fetched. A recovery turn keeps it.",
           metavar="JSON|PATH", parser=parse.json_schema),

    Option("timeout", TEXT, CARRIED, LIMITS, "agy's time for the task.",
           "A retry and any repairs share it.", metavar="DUR", default="2h", parser=parse.duration),
    Option("wrapper_timeout", TEXT, CARRIED, LIMITS, "Our hard limit on agy.",
           "It must exceed `--timeout`.", metavar="DUR", default="timeout + 30s", parser=parse.duration),
    Option("idle_timeout", TEXT, CARRIED, LIMITS, "Warn after this much silence.",
           "Only a valid event of agy's ends a silence.", metavar="DUR", default="10m", parser=parse.duration),
    Option("idle_grace", TEXT, CARRIED, LIMITS, "Stop after this much more, or `off`.",
           metavar="DUR", default="5m", parser=parse.duration_or_off),
    Option("verify_timeout", TEXT, CARRIED, LIMITS, "The time for each run of --verify.",
           metavar="DUR", default="10m", parser=parse.duration),
    Option("max_tokens", TEXT, CARRIED, LIMITS, "Stop agy once the usage that it reports passes N.",
           "See [tokens](#tokens).", metavar="N", parser=parse.tokens),

    Option("model", TEXT, FIXED, AGY, "agy's model, passed on as typed.", metavar="ID", agy_flag="model"),
    Option("effort", TEXT, FIXED, AGY, "agy's effort, passed on as typed.", metavar="LEVEL", agy_flag="effort"),
    Option("agent", TEXT, FIXED, AGY, "agy's agent, passed on as typed.", metavar="NAME", agy_flag="agent"),
    Option("agy_binary", TEXT, AFRESH, AGY, "The agy to run.",
           "Otherwise `CALL_AGY_BINARY`, then `PATH`, then agy's default install location.",
           metavar="PATH", parser=parse.program, grants=True),

    Option("output", TEXT, AFRESH, OUTPUT, "Where the handoff goes.",
           metavar="PATH", short="-o", parser=parse.file_to_write),
    Option("raw_output", TEXT, AFRESH, OUTPUT, "A copy of agy's raw stream.",
           "It has the tools' output too, and is not masked.", metavar="PATH", parser=parse.file_to_write),
    Option("force", SWITCH, AFRESH, OUTPUT, "Replace those files if they exist."),
    Option("detach", SWITCH, AFRESH, OUTPUT, "Return once the run is under way; then use `wait`.",
           "It prints `status=RUNNING` and exits 0. The run keeps every limit."),
    Option("dry_run", SWITCH, AFRESH, OUTPUT, "Show what would run, and start nothing.",
           "It prints the command, the prompt's size and transport, the limits, and the `host_timeout` to set."),
)
# fmt: on
BY_NAME = {option.name: option for option in OPTIONS}
OF_RUN = tuple(option for option in OPTIONS if option.on_resume is not ONLY and option.name != "base")
OF_RESUME = tuple(option for option in OPTIONS if option.on_resume in (CARRIED, AFRESH, ONLY))
# `review` and `delegate` fix the posture, and begin a conversation.
_OF_BOTH = {
    *("workspace", "file", "attach", "json_schema", "repair", "confine", "hide", "model", "effort", "agy_binary"),
    *("output", "force", "detach", "dry_run", "max_tokens", "timeout", "wrapper_timeout", "idle_timeout", "idle_grace"),
}
_OF_EDITS = {
    *("agent", "scope", "isolate", "verify", "verify_timeout", "no_baseline", "may_alter_check"),
    *("allow", "add_dir", "trust_workspace", "dangerously_skip_permissions"),
}
OF_REVIEW = tuple(option for option in OPTIONS if option.name in {*_OF_BOTH, "base"})
OF_DELEGATE = tuple(option for option in OPTIONS if option.name in _OF_BOTH | _OF_EDITS)


def agy_flags(terms: Terms) -> list[str]:
    """The flags that are passed on as they were given. A value is attached with `=`, so it cannot pass for a flag."""
    given = ((option, option.value_in(terms)) for option in OPTIONS if option.agy_flag)
    return [f"--{o.agy_flag}" if o.kind is SWITCH else f"--{o.agy_flag}={value}" for o, value in given if value]


def grants(terms: Terms) -> Iterator[tuple[str, str]]:
    """The authority in the terms, as the name and value of each option that gave it. A switch has no value."""
    for option in OPTIONS:
        if option.grants and (value := option.value_in(terms)):
            values = {SWITCH: [""], TEXT: [value], LIST: value}[option.kind]
            yield from ((option.name, each) for each in values)
