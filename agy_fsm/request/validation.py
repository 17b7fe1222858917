"""From options to a request, or to one clear message. Nothing here writes or starts anything."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..agy.installation import RUN_ID_VARIABLE
from ..machine.terms import Limits, Posture, Terms
from . import scope
from .limits import limits_of
from .schema import load_schema
from .values import InvalidRequest, Options, Request

MODES = ("plan", "accept-edits")
USEFUL_HINTS = 6
_LINES = re.compile(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$")


def terms_of(options: Options, usual: Limits = Limits()) -> Terms:  # noqa: B008
    if running := os.environ.get(RUN_ID_VARIABLE):
        raise InvalidRequest(f"agy is delegating to itself, from run {running}.", "Do the task yourself.")
    _refuse_blanks(options)
    if options.conversation and options.continue_latest:
        raise InvalidRequest("--conversation and --continue conflict; give one or the other.")
    return Terms(_posture(options), limits_of(options, usual), options.conversation or "", options.continue_latest)


def request_of(task: str, terms: Terms, options: Options) -> Request:
    workspace = Path(terms.posture.workspace)
    hints = dict(_hint(hint, workspace) for hint in options.hints)
    output = _output_path("--output", options.output, options.force)
    raw_output = _output_path("--raw-output", options.raw_output, options.force)
    if output and output == raw_output:
        raise InvalidRequest("--output and --raw-output name the same file.")
    as_typed = os.path.abspath(os.path.expanduser(options.workspace))
    warnings = tuple(_hint_warnings(list(hints.values()), terms.posture))
    return Request(task, terms, tuple(hints), as_typed, output, raw_output, options.force, warnings=warnings)


def _refuse_blanks(options: Options) -> None:
    """An empty shell variable must not quietly become the default, or a new conversation."""
    spelled = {"hints": "file", "add_dirs": "add-dir"}
    for name, given in vars(options).items():
        if any(type(value) is str and not value.strip() for value in (given if type(given) is tuple else [given])):
            raise InvalidRequest(f"--{spelled.get(name, name).replace('_', '-')} is given an empty value.")


def _posture(options: Options) -> Posture:
    if options.mode not in (None, *MODES):
        raise InvalidRequest(f"--mode is {' or '.join(MODES)}, not '{options.mode}'.")
    for rule in options.allow:
        if not re.fullmatch(r"(?s)[a-z_]+\(.+\)", rule):  # agy would drop it without a word.
            raise InvalidRequest(f"--allow needs action(target), such as command(pytest), not '{rule}'.")
    workspace = existing_directory("--workspace", options.workspace)
    add_dirs = dict.fromkeys(existing_directory("--add-dir", directory) for directory in options.add_dirs)
    binary = os.path.expanduser(options.agy_binary or "")
    return Posture(
        workspace=workspace,
        add_dirs=tuple(directory for directory in add_dirs if directory != workspace),
        mode=options.mode or "",
        sandbox=options.sandbox,
        skip_permissions=options.skip_permissions,
        allow=options.allow,
        trust_workspace=options.trust_workspace,
        scope=tuple(_scope_pattern(pattern, workspace) for pattern in options.scope),
        isolate=options.isolate,
        verify=options.verify or "",
        json_schema=load_schema(options.json_schema) if options.json_schema else "",
        model=options.model or "",
        effort=options.effort or "",
        agent=options.agent or "",
        agy_binary=os.path.abspath(binary) if os.path.dirname(binary) else binary,
    )


def existing_directory(option: str, given: str) -> str:
    path = os.path.realpath(os.path.expanduser(given))
    if not os.path.isdir(path):
        raise InvalidRequest(f"{option} {path} {'is not a directory' if os.path.exists(path) else 'does not exist'}.")
    if re.search("[\ud800-\udfff]", path):
        raise InvalidRequest(f"{option} {path} has a name that is not UTF-8, so agy cannot be told it.")
    return path


def _scope_pattern(pattern: str, workspace: str) -> str:
    """`./src` and an absolute path are what people type, and in gitignore syntax they would match nothing."""
    pattern = re.sub(rf"^(!?)(?:\.|{re.escape(Path(workspace).as_posix())})(?:/+|$)", r"\1/", pattern)
    pattern = re.sub(r"^(!?)/$", r"\1/**", pattern)
    try:
        scope.outside([pattern], [])
    except (ValueError, re.error) as error:
        raise InvalidRequest(f"--scope '{pattern}' is not a gitignore pattern.") from error
    return pattern


def _hint(hint: str, workspace: Path) -> tuple[str, Path]:
    """The hint as agy will read it, and its file. A relative one is sought in the workspace, then where we are."""
    name = os.path.expanduser(hint)
    lines = "" if os.path.exists(workspace / name) or not (found := _LINES.search(name)) else found[0]
    name = name.removesuffix(lines)
    path = Path(os.path.realpath(next(filter(os.path.exists, (workspace / name, Path(name))), workspace / name)))
    return f"{path}{lines}", path


def _hint_warnings(paths: list[Path], posture: Posture) -> Iterator[tuple[str, str]]:
    exposed = (posture.workspace, *posture.add_dirs)
    if unreachable := [str(path) for path in paths if not any(map(path.is_relative_to, exposed))]:
        yield "hint_outside", f"A hint grants no access; expose its folder with --add-dir: {', '.join(unreachable)}"
    if len(paths) > USEFUL_HINTS:
        yield "many_hints", f"All {len(paths)} hints are kept, but more than {USEFUL_HINTS} set no priority."


def _output_path(option: str, given: str | None, force: bool) -> str:
    if given is None:
        return ""
    path = os.path.realpath(os.path.expanduser(given))
    if given.endswith(("/", os.sep)) or (os.path.lexists(path) and not os.path.isfile(path)):
        raise InvalidRequest(f"{option} {path} is not a regular file.")
    if os.path.lexists(os.path.expanduser(given)) and not force:
        raise InvalidRequest(f"{option} {path} already exists.", "Choose another path, or add --force to replace it.")
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise InvalidRequest(f"{option} cannot be written, since {folder} is not a directory.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InvalidRequest(f"{option} cannot be written, since {folder} is not writable.")
    return path
