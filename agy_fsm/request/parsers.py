"""How one value of an option is checked, and what it becomes. Each raises a `Problem` that names the option."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .. import paths
from ..problem import invalid
from . import durations, scope
from .values import Attachment

MODES = ("plan", "accept-edits")
MOST_REPAIRS = 100
_LINES = re.compile(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$")


class Given(NamedTuple):
    """A value as it was typed, and what it may depend on."""

    flag: str
    text: str
    workspace: str = ""


def as_typed(given: Given) -> str:
    return given.text


def check(given: Given) -> str:
    from ..masking import MASK

    if MASK in given.text:
        reason = f"{given.flag} holds {MASK}, which stands for a value that was masked and never stored."
        raise invalid(reason, f"Repeat the command with the real value in the place of {MASK}.")
    return given.text


def duration(given: Given) -> int:
    return durations.duration(given.flag, given.text)


def duration_or_off(given: Given) -> int | None:
    return None if given.text == "off" else duration(given)


def mode(given: Given) -> str:
    if given.text not in MODES:
        raise invalid(f"{given.flag} is {' or '.join(MODES)}, not '{given.text}'.")
    return given.text


def rule(given: Given) -> str:
    from ..agy.rule_mistakes import mistake_in

    # agy would drop any other without a word.
    if given.text not in ("read-only", "check") and not re.fullmatch(r"(?s)[a-z_]+\(.+\)", given.text):
        raise invalid(f"{given.flag} needs read-only, check or a rule such as command(pytest), not '{given.text}'.")
    if mistake := mistake_in(given.text):
        reason = f"{given.flag} {given.text} would not match what it seems to: {mistake.why}."
        raise invalid(reason, f"If the user agrees to all that it covers, give this rule instead: {mistake.right}")
    return given.text


def repairs(given: Given) -> int:
    return _whole_number(given, 0, MOST_REPAIRS)


def tokens(given: Given) -> int:
    return _whole_number(given, 1, 10**12)


def directory(given: Given) -> str:
    path = str(paths.real(paths.typed(given.text)))
    if not os.path.isdir(path):
        raise invalid(f"{given.flag} {path} {'is not a directory' if os.path.exists(path) else 'does not exist'}.")
    if re.search("[\ud800-\udfff]", path):
        raise invalid(f"{given.flag} {path} has a name that is not UTF-8, so agy cannot be told it.")
    return path


def path_to_hide(given: Given) -> str:
    """A relative one is sought in the workspace, then where we are. A mistyped one must not pass for hidden."""
    name = paths.typed(given.text)
    places = Path(given.workspace, name), Path(name)
    path = str(paths.real(next(filter(os.path.exists, places), places[0])))
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise invalid(f"{given.flag} {path} is no file or folder. It takes one path, and no pattern.")
    return path


def program(given: Given) -> str:
    """An absolute path; or a bare name, which is sought on PATH."""
    name = paths.typed(given.text)
    return os.path.abspath(name) if os.path.dirname(name) else name


def scope_pattern(given: Given) -> str:
    """A gitignore pattern. People type `./src` or an absolute path, which in that syntax would match nothing."""
    negation = "!" if given.text.startswith("!") else ""
    pattern = _from_the_workspace(given.text.removeprefix(negation), given.workspace)
    pattern = negation + ("/**" if pattern == "/" else pattern)
    try:
        scope.outside([pattern], [])
    except (ValueError, re.error) as error:
        raise invalid(f"{given.flag} '{pattern}' is not a gitignore pattern.") from error
    return pattern


def _from_the_workspace(pattern: str, workspace: str) -> str:
    """Any other pattern that starts with a slash starts at the workspace already."""
    whole = paths.typed(pattern).replace(os.sep, "/")
    for slash in re.finditer("/+|$", whole) if os.path.isabs(whole) else ():
        if os.path.isabs(start := whole[: slash.start()]) and paths.is_same(start, workspace):
            return f"/{whole[slash.end() :]}"
    return re.sub(r"^\.(?:/+|$)", "/", pattern.replace(os.sep, "/"))


def hint(given: Given) -> str:
    """An absolute path, with any line numbers. A relative one is sought in the workspace, then where we are."""
    name, workspace = paths.typed(given.text), Path(given.workspace)
    lines = "" if os.path.exists(workspace / name) or not (found := _LINES.search(name)) else found[0]
    name = name.removesuffix(lines)
    path = next(filter(os.path.exists, (workspace / name, Path(name))), workspace / name)
    return str(paths.real(path)) + lines


def file_of_hint(hint: str) -> Path:
    return Path(_LINES.sub("", hint))


def attachment(given: Given) -> Attachment:
    from .attachments import from_file

    return from_file(given.text)


def json_schema(given: Given) -> str:
    from .schema import load_schema

    return load_schema(given.text)


def file_to_write(given: Given) -> str:
    path = str(paths.real(paths.typed(given.text)))
    if given.text.endswith(("/", os.sep)) or (os.path.lexists(path) and not os.path.isfile(path)):
        raise invalid(f"{given.flag} {path} is not a regular file.")
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise invalid(f"{given.flag} cannot be written, since {folder} is not a directory.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise invalid(f"{given.flag} cannot be written, since {folder} is not writable.")
    return path


def _whole_number(given: Given, least: int, most: int) -> int:
    digits = given.text.strip()
    if not re.fullmatch(r"(?a)\d{1,15}|\d{1,3}([,_]\d{3}){1,4}", digits):
        raise invalid(f"{given.flag} needs a whole number, not '{given.text}'.")
    if not least <= (number := int(re.sub("[,_]", "", digits))) <= most:
        raise invalid(f"{given.flag} must lie between {least} and {most:,}, and {number:,} does not.")
    return number
