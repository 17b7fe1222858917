"""From options to a request, or to one clear message. Nothing here writes or starts anything."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from ..agy.installation import RUN_ID_VARIABLE
from ..agy.permissions import CHECK_WORD
from ..machine.terms import SECOND, Limits, Posture, Terms
from ..machine.warnings import Warn
from ..paths import typed as as_a_path
from ..problem import invalid
from . import parsers
from .options import BY_NAME, CARRIED, FIXED, LIST, OF_RESUME, OF_RUN, OPTIONS, SWITCH, Option
from .task import checked_task
from .values import Attachment, Request

# By the options' names. None, False and an empty list all mean that an option was not given.
Options = Mapping[str, Any]

USEFUL_HINTS = 6
WRAPPER_MARGIN = 30 * SECOND


def new_request(task: str, options: Options, accepted: Sequence[Option] = OF_RUN) -> Request:
    given = given_among(options, accepted)
    typed = given.pop("workspace", ".")
    workspace = _parsed(BY_NAME["workspace"], typed, "")
    request = _request(task, given, {"workspace": workspace})
    return replace(request, workspace_as_typed=os.path.abspath(as_a_path(typed)))


def resumed_request(task: str, options: Options, earlier: Terms, keep_schema: bool) -> Request:
    """A request that keeps the earlier run's restrictions exactly, since they are not read a second time."""
    carried = {option.field: option.value_in(earlier) for option in OPTIONS if option.on_resume in (FIXED, CARRIED)}
    if keep_schema:  # A new task asks for a new answer; a recovery asks for the one that is still owed.
        carried["json_schema"] = earlier.posture.json_schema
    if not os.path.isdir(workspace := earlier.posture.workspace):
        raise invalid(f"The workspace {workspace} no longer exists.", "Start a new run with the whole task.")
    return _request(task, given_among(options, OF_RESUME), carried)


def given_among(options: Options, accepted: Sequence[Option]) -> dict[str, Any]:
    if running := os.environ.get(RUN_ID_VARIABLE):
        raise invalid(f"agy is delegating to itself, from run {running}.", "Do the task yourself.")
    given = {name: value for name, value in options.items() if value is not False and value not in (None, [], ())}
    if unknown := given.keys() - {option.name for option in accepted}:
        raise invalid(f"This command has no option {', '.join(sorted(unknown))}.")
    return given


def _request(task: str, given: dict[str, Any], carried: dict[str, Any]) -> Request:
    parsed = {BY_NAME[name].field: _parsed(BY_NAME[name], value, carried["workspace"]) for name, value in given.items()}
    values = carried | parsed
    if "timeout" in parsed and "wrapper_timeout" not in parsed:
        values["wrapper_timeout"] = parsed["timeout"] + WRAPPER_MARGIN
    values["hide"] = tuple(dict.fromkeys((*carried.get("hide", ()), *parsed.get("hide", ()))))
    values["add_dirs"] = tuple(dict.fromkeys(d for d in values.get("add_dirs", ()) if d != values["workspace"]))
    terms = Terms(Posture(**_part(Posture, values)), Limits(**_part(Limits, values)), **_part(Terms, values))
    request = Request(checked_task(task), terms, **_part(Request, values))
    _refuse_conflicts(request, given)
    return replace(request, warnings=tuple(_hint_warnings(request)))


def _part(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}


def _parsed(option: Option, value: Any, workspace: str) -> Any:
    def one(item: Any) -> Any:
        if isinstance(item, Attachment):  # A front end has read it already, from its stdin.
            return item
        # An empty shell variable must not quietly become the default, or a new conversation.
        if not (text := str(item)).strip():
            raise invalid(f"{option.flag} is given an empty value.")
        if "\0" in text:
            raise invalid(f"{option.flag} is given a value with a NUL character.")
        return option.parser(parsers.Given(option.flag, text, workspace))

    if option.kind is SWITCH:
        if value is not True:
            raise invalid(f"{option.flag} is a switch, and takes no value.")
        return True
    if option.kind is LIST:
        return tuple(map(one, value if isinstance(value, list | tuple) else [value]))
    return one(value)


def _refuse_conflicts(request: Request, given: dict[str, Any]) -> None:
    terms, posture = request.terms, request.terms.posture
    if terms.conversation and terms.continue_latest:
        raise invalid("--conversation and --continue conflict; give one or the other.")
    if terms.continue_latest and posture.isolate:
        reason = "--continue and --isolate conflict: agy has no conversation in a new copy, and would begin one."
        raise invalid(reason, "Use `resume RUN` to go on in an isolated run, or give --conversation.")
    if terms.limits.wrapper_timeout <= terms.limits.timeout:
        raise invalid("--wrapper-timeout must exceed --timeout, so that agy can end its turn by itself.")
    if both := {posture.workspace, *posture.add_dirs}.intersection(posture.hide):
        raise invalid(f"--hide names {min(both)}, which agy is also given to work in.")
    if "no_baseline" in given and not posture.verify:
        raise invalid("--no-baseline needs --verify, whose first run it skips.")
    if posture.no_verify and posture.verify:
        raise invalid("--verify and --no-verify conflict; give one or the other.")
    if not posture.verify and (posture.may_alter_check or CHECK_WORD in posture.allow):
        option = "--may-alter-check" if posture.may_alter_check else "--allow check"
        raise invalid(f"{option} needs --verify, which gives the check.")
    if request.output and request.output == request.raw_output:
        raise invalid("--output and --raw-output name the same file.")
    for name in ("output", "raw_output"):
        if name in given and os.path.lexists(os.path.expanduser(given[name])) and not request.force:
            reason = f"{BY_NAME[name].flag} {getattr(request, name)} already exists."
            raise invalid(reason, "Choose another path, or add --force to replace it.")


def _hint_warnings(request: Request) -> Iterator[tuple[str, str]]:
    posture, paths = request.terms.posture, [parsers.file_of_hint(hint) for hint in request.hints]
    exposed = (posture.workspace, *posture.add_dirs)
    if outside := ", ".join(str(path) for path in paths if not any(map(path.is_relative_to, exposed))):
        yield Warn.HINT_OUTSIDE.saying(f"A hint grants no access; expose its folder with --add-dir: {outside}")
    if len(paths) > USEFUL_HINTS:
        yield Warn.MANY_HINTS.saying(f"All {len(paths)} hints are kept, but more than {USEFUL_HINTS} set no priority.")
