"""The tools as a client sees them, and the check of a call's arguments. Parameters come from the options' table.

The stand-in lists them before any library is installed, so importing this module must need none.
"""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

from ..frozen import Frozen
from ..problem import invalid
from ..request.options import BY_NAME, OF_DELEGATE, OF_RESUME, OF_REVIEW, Kind

Schema = dict[str, Any]

NAME = "agy-fsm"
# Codex shows its model only the first 250 characters or so.
INSTRUCTIONS = (
    "Hands one task to Google's Antigravity CLI (agy). Use it, rather than the shell, when the user names agy or "
    "Antigravity to do the work. `review` only reads; `delegate` edits. Believe `status`, not agy's words, and "
    "follow `next`."
)
ASKED = " The user is asked first."


class Tool(Frozen):
    name: str
    description: str
    parameters: dict[str, Schema]
    required: tuple[str, ...] = ()
    read_only: bool = False
    needs_confinement: bool = False  # Without that, nothing keeps it from writing.
    destructive: bool = False
    idempotent: bool = False
    open_world: bool = False

    @property
    def schema(self) -> Schema:
        required = list(self.required)
        return {"type": "object", "properties": self.parameters, "required": required, "additionalProperties": False}

    def listed(self) -> dict[str, Any]:
        unenforced = self.needs_confinement and not can_confine()
        hints = {
            "readOnlyHint": self.read_only and not unenforced,
            "destructiveHint": self.destructive or unenforced,
            "idempotentHint": self.idempotent,
            "openWorldHint": self.open_world,
        }
        return {"name": self.name, "description": self.description, "inputSchema": self.schema, "annotations": hints}

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were given, in their declared types. Anything else is refused, and never ignored."""
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        advice = f"Correct the call. The parameters of `{self.name}` are {', '.join(self.parameters)}."
        if unknown := sorted(arguments.keys() - self.parameters.keys()):
            raise invalid(f"`{self.name}` has no parameter {', '.join(unknown)[:200]}.", advice)
        given = {name: _as_type(value, self.parameters[name]) for name, value in arguments.items() if value is not None}
        if error := best_match(Draft202012Validator(self.schema).iter_errors(given)):
            where = f"`{error.absolute_path[0]}`" if error.absolute_path else "The call"
            raise invalid(f"{where} is not valid: {error.message[-200:]}.", advice)
        if given.get("paths") == []:  # It must not be taken for the whole job.
            raise invalid("`paths` names no file.", "Leave it out to take the whole job.")
        return {name: value for name, value in given.items() if value is not False and value != []}


@cache
def can_confine() -> bool:
    """Asked once, so that each call keeps to what the list of tools has said."""
    from ..isolation.view.support import why_no_view

    return not why_no_view(confining=True)


def with_parameter_names(text: str) -> str:
    """A sentence of ours about options, with `--add-dir` spelt as `add_dir`."""

    def spelt(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{name}`" if name in BY_NAME or name in ("merge", "partial", "turn", "stat", "for", "all") else flag[0]

    return re.sub(r"(?<![^\s])`?--([a-z][a-z-]*)`?(?=[\s.,:;]|$)", spelt, text)


def _as_type(value: Any, schema: Schema) -> Any:
    """Takes the usual slips of a model: one item for a list, a number for a duration, and JSON sent as a string."""
    kind = schema.get("type")
    if kind == "array" and isinstance(value, str):
        return [value]
    if kind == "string" and type(value) in (int, float):
        return str(value)
    if kind in ("object", "integer") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _text(description: str) -> Schema:
    return {"type": "string", "description": description}


def _texts(description: str) -> Schema:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _switch(description: str) -> Schema:
    return {"type": "boolean", "description": description}


# The options whose meaning is narrower here than on the command line.
_NARROWER: dict[str, Schema] = {
    "workspace": _text("The absolute path of the folder that agy works in."),
    "attach": _texts("Files in the workspace to hand over as material, such as a diff or a log."),
    "allow": _texts("Rules beyond the read-only set, such as command(pytest); `check` lets agy run `verify`." + ASKED),
    "scope": _texts("Only such paths may change, in gitignore syntax, such as src/**."),
    "mode": _text("accept-edits turns a review into a fix.") | {"enum": ["plan", "accept-edits"]},
    "json_schema": {"type": "object", "description": "A JSON schema that the structured output must satisfy."},
}


def _options(*names: str) -> dict[str, Schema]:
    parameters = {}
    for option in (BY_NAME[name] for name in names):
        described = with_parameter_names(option.help)
        if option.default:
            described += f" Default: {option.default}."
        if option.grants:
            described += ASKED
        schema = {Kind.SWITCH: _switch, Kind.TEXT: _text, Kind.LIST: _texts}[option.kind](described)
        if option.metavar == "N":
            schema["type"] = "integer"
        parameters[option.name] = _NARROWER.get(option.name, schema)
    return parameters


# No tool takes an option that chooses a program, writes a file of the caller's choice, or names a conversation.
_NOT_TAKEN = ("agy_binary", "output", "force", "detach", "dry_run")
_OF_REVIEW = [option.name for option in OF_REVIEW if option.name not in _NOT_TAKEN]
_OF_DELEGATE = [option.name for option in OF_DELEGATE if option.name not in _NOT_TAKEN]
_OF_RESUME = [option.name for option in OF_RESUME if option.name in (*_OF_DELEGATE, "mode", "no_verify")]
_TASK = {"task": _text("One goal with an observable end, its constraints, and what the answer should contain.")}
_RUN = {"run": _text("A run_id, or a unique prefix of one.")}
_PATHS = {"paths": _texts("Only these of the job's files or folders, from the workspace.")}
_RETURNS = " Returns the result, or status RUNNING within 50 seconds; then call `wait`."

_ALL = (
    Tool(
        "review",
        "Have agy read, review or plan. With no `task` it reviews the uncommitted work, and with `base` the branch; "
        "its `findings` are then checked against the files. "
        "It runs in plan mode, with agy's sandbox and only the read-only set of "
        "commands (list, read, search, git history), and no parameter grants more. Where there is a private view "
        "(Linux), it can neither change the user's files nor read their secrets; elsewhere a write is reported "
        "as READ_ONLY_VIOLATED. What agy reads goes to Google, and spends the user's tokens." + _RETURNS,
        {"task": _text("What to read and answer, in prose; or with `base`, what to focus on.")} | _options(*_OF_REVIEW),
        required=("workspace",),
        read_only=True,
        needs_confinement=True,
        open_world=True,
    ),
    Tool(
        "delegate",
        "Have agy edit files in the workspace. It runs in accept-edits mode, with agy's sandbox and the read-only set "
        "of commands. Give `verify`, so that success means that a check passed; agy may then run it too. Read the "
        "patch with `diff`." + _RETURNS,
        _TASK | _options(*_OF_DELEGATE),
        required=("task", "workspace"),
        destructive=True,
        open_world=True,
    ),
    Tool(
        "resume",
        "Take another turn in a run's conversation. Its mode, its restrictions and the read-only set carry over; any "
        "other authority, `verify` included, must be given again." + _RETURNS,
        _RUN
        | {"task": _text("What to do now. Without it, the run's recovery prompt is sent.")}
        | _options(*_OF_RESUME),
        required=("run",),
        destructive=True,
        open_world=True,
    ),
    Tool(
        "wait",
        "Wait for one or more runs to end. Returns the result, or status RUNNING within 50 seconds; then call it "
        "again. Cancelling this call leaves the runs alone.",
        {
            "run": {"anyOf": [_text("A run_id."), _texts("Several run_ids.") | {"minItems": 1, "maxItems": 50}]},
            "for": _text("Wait at most this long, such as 5s."),
        },
        required=("run",),
        read_only=True,
        idempotent=True,
    ),
    Tool(
        "cancel",
        "Stop a run and all its processes; what agy has edited stays, until `undo`. Or stop the check of an "
        "`apply`, which then puts the files back.",
        _RUN,
        required=("run",),
        destructive=True,
        idempotent=True,
    ),
    Tool(
        "list",
        "List the newest jobs, with their run_id, status, job_state and task.",
        {"all": _switch("Not only the newest 20.")},
        read_only=True,
        idempotent=True,
    ),
    Tool(
        "diff",
        "Show the patch of a run's job: what was judged, what `apply` writes and what `undo` reverses.",
        _RUN
        | _PATHS
        | {"turn": _switch("Only what this run changed, not its whole job.")}
        | {"stat": _switch("Only the list of files, with the size and state of each change.")},
        required=("run",),
        read_only=True,
        idempotent=True,
    ),
    Tool(
        "apply",
        "Write a job's patch into its workspace, as an isolated run needs. It never overwrites later work.",
        _RUN
        | _PATHS
        | {"verify": _text("A shell command that must then pass there, or all is put back." + ASKED) | {"minLength": 1}}
        | {"merge": _switch("Write conflict markers instead of refusing.")},
        required=("run",),
        destructive=True,
        open_world=True,
    ),
    Tool(
        "undo",
        "Reverse a job's patch in its workspace. It never overwrites later work.",
        _RUN | _PATHS | {"partial": _switch("Go on without the files of which there is no copy.")},
        required=("run",),
        destructive=True,
        idempotent=True,
    ),
    Tool(
        "discard",
        "Give up a job that is not applied: remove its copy and the files kept for it. Its record stays.",
        _RUN,
        required=("run",),
        destructive=True,
        idempotent=True,
    ),
)
TOOLS = {tool.name: tool for tool in _ALL}
