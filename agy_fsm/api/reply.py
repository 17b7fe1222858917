"""What every verb gives back, and the guarantee that it raises nothing but a `Problem`."""

import errno
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

from ..machine.status import Status
from ..problem import Problem, unwritable
from ..report.outcomes import exit_code
from ..text import Next, one_line

Arguments = ParamSpec("Arguments")


class Reply:
    """`keys` are what `--json` prints, in order. `body` is a document, such as a patch, that is printed in their place.

    An empty text among the given keys is left out, and `next` may be given as a `Next`.
    """

    def __init__(
        self, keys: Mapping[str, Any], exit_code: int = 0, body: bytes | None = None, notices: Sequence[str] = ()
    ) -> None:
        step = keys.get("next", "")
        self.next: Next = _with_word_on_secrets(step) if isinstance(step, Next) else Next(step)
        keys = {**keys, "next": self.next} if isinstance(step, Next) else keys
        spelled = {key: str(value) if isinstance(value, Next) else value for key, value in keys.items()}
        self.keys: dict[str, Any] = {key: value for key, value in spelled.items() if value != ""}
        self.exit_code, self.body, self.notices = exit_code, body, tuple(notices)


def _with_word_on_secrets(step: Next) -> Next:
    if not (check := step.call and dict(step.call.arguments).get("verify")):
        return step
    from ..masking import MASK

    advice = f"Put the real value back in the place of {MASK}."
    return step._replace(text=f"{advice} {step.text}".rstrip()) if MASK in check and advice not in step.text else step


def of_problem(problem: Problem) -> Reply:
    keys = {"reason": one_line(problem.reason), "next": Next(problem.next, problem.call), "status": problem.status}
    return Reply(keys, exit_code(problem.status))


def verb(function: Callable[Arguments, Reply]) -> Callable[Arguments, Reply]:
    """Turns whatever else the function raises into a `Problem`."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **named: Arguments.kwargs) -> Reply:
        try:
            return function(*arguments, **named)
        except Problem:
            raise
        except Exception as error:
            raise problem_of(error) from error

    return guarded


def problem_of(error: Exception) -> Problem:
    from ..masking import mask

    if isinstance(error, OSError):
        where = f"{error.filename} cannot be used" if error.filename else "A file cannot be written"
        no_temp_directory = "No usable temporary directory" in str(error)
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM) or no_temp_directory:
            return unwritable(f"{where} here: {error.strerror}.")
        if error.errno == errno.ENOSPC:
            return Problem(Status.ERROR, f"{where}: {error.strerror}.", "Free some space, and repeat the command.")
    return Problem(Status.ERROR, mask(f"agy-fsm failed: {type(error).__name__}: {error}"), "Tell the user the reason.")
