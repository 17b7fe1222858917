"""Keeping other people's text as text: on a line of output, in Markdown, and in a command to paste."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from .machine.facts import Call

_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"


class Next(NamedTuple):
    """What to do next: words, a command of ours, or words that lead up to one."""

    text: str = ""
    call: Call | None = None

    def __str__(self) -> str:
        """As a shell's user needs it."""
        if self.call is None:
            return self.text
        arguments = []
        for name, value in self.call.arguments:
            flag = [] if name in ("run", "paths") else [f"--{name.replace('_', '-')}"]
            arguments += [*flag, value] if value else flag
        return f"{self.text} {our_command(self.call.verb, *arguments)}".lstrip()


def one_line(text: str) -> str:
    return re.sub(f"[\t\r\n{_CONTROLS}]+", " ", text).strip()


def shortened(text: str, length: int) -> str:
    line = one_line(text[: length * 4])
    return line if len(line) <= length else line[: length - 1] + "…"


def visible(text: str) -> str:
    return re.sub(f"[{_CONTROLS}]|\r(?!\n)", "\ufffd", text)


def fenced(text: str) -> str:
    return "".join(fenced_in_parts(text))


def fenced_in_parts(text: str) -> list[str]:
    """The opening fence, the text and the closing fence, so that a long text need not be copied."""
    fence = "`" * max(3, _longest_backtick_run(text) + 1)
    line_end = "" if text.endswith("\n") else "\n"
    return [f"{fence}text\n", visible(text), f"{line_end}{fence}"]


def span(text: str) -> str:
    ticks = "`" * (_longest_backtick_run(text) + 1)
    padding = " " if len(ticks) > 1 or not text else ""
    return f"{ticks}{padding}{one_line(text)}{padding}{ticks}"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def sample(items: Sequence[str], total: int | None = None) -> str:
    return listed([shortened(item, 160) for item in items[:3]], 3, len(items) if total is None else total)


def listed(items: Sequence[str], most: int, total: int | None = None) -> str:
    """The first `most` items in a row, and then a count of any others. `total` is for a list that is cut already."""
    more = (len(items) if total is None else total) - most
    return ", ".join(items[:most]) + (f" and {more} more" if more > 0 else "")


def bounded(items: Sequence[str], most: int) -> list[str]:
    """The first `most` items, and then a count of any others."""
    return [*items[:most], f"and {len(items) - most} more"] if len(items) > most else [*items]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f}s"


def go_duration(milliseconds: int) -> str:
    import durationpy

    return str(durationpy.to_str(timedelta(milliseconds=milliseconds)))


def clock(milliseconds: int) -> str:
    minutes, rest = divmod(milliseconds // 1000, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def pasteable(words: Sequence[str]) -> str:
    """One line for the platform's shell: sh, or PowerShell on Windows."""
    return line_for_powershell(words) if sys.platform == "win32" else " ".join(map(quoted_for_sh, words))


def line_for_powershell(words: Sequence[str]) -> str:
    """PowerShell 5.1 hands a program its double quotes unescaped, and 7 escapes them unless it is told not to."""
    is_raw = any('"' in word for word in words) and not words[0].lower().endswith(".ps1")
    line = " ".join(quoted_for_powershell(_for_a_program(word) if is_raw and '"' in word else word) for word in words)
    line = f"& {line}" if line.startswith("'") else line
    return f"& {{ $PSNativeCommandArgumentPassing = 'Legacy'; {line} }}" if is_raw else line


def our_command(*arguments: str) -> str:
    """A command that calls us the way that we were called, since `agy-fsm` may not be on PATH."""
    called = Path(os.path.abspath(sys.argv[0]))
    if called.stem == "call_agy":
        windows = sys.platform == "win32"
        program = [str(called.with_suffix(".ps1"))] if windows else ["sh", str(called.with_suffix(".sh"))]
    elif called.stem != "agy-fsm":  # Any other program has called us through the API.
        program = [sys.executable, "-m", "agy_fsm"]
    else:
        on_path = shutil.which("agy-fsm")
        program = ["agy-fsm" if on_path and Path(on_path).parent == called.parent else str(called)]
    return pasteable([*program, *arguments])


def quoted_for_sh(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    escaped = "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in os.fsencode(word))
    return f"\"$(printf '{escaped}')\""


def quoted_for_powershell(word: str) -> str:
    if re.fullmatch(r"[A-Za-z-][A-Za-z-]*|\d{8}-\d{6}-\w+", word):
        return word
    # PowerShell takes curly quotes for straight ones.
    literal = "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    escaped = re.sub(f"[\t\r\n{_CONTROLS}]", lambda match: f"'+[char]{ord(match[0])}+'", literal)
    return literal if escaped == literal else f"({escaped})"


def _for_a_program(word: str) -> str:
    """As one argument of a Windows command line. With its quotes doubled, PowerShell adds none of its own."""
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


def _longest_backtick_run(text: str) -> int:
    return max((len(match[0]) for match in re.finditer("`+", text)), default=0)
