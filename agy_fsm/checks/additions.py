"""Telling a test file that has only gained tests from one whose old tests may now run otherwise.

It goes by indentation and by how each language begins a definition. What it cannot read counts as a change.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_DEFINITION = re.compile(
    r"""\s*(?:
        (?:test|it|describe|context|specify|suite)\s*\(?\s*(?P<quote>["'`])(?P<title>.+?)(?P=quote)
      | (?:(?:export|pub|async|public|private|internal|static|final)\s+)*
        (?:def|fn|fun|func|function|class|struct|type|void|Task)\s+(?P<name>\w+)
      | (?:(?:const|var)\s+)?(?P<constant>[A-Z][A-Z_\d]+)\s*=
    )""",
    re.VERBOSE,
)
_PREAMBLE = re.compile(r"\s*(@|#|//|\[\w.*\]\s*$)")  # decorators, attributes and comments
_CLOSING = re.compile(r"\s*([{})\]]|end\b)")
_IMPORT = re.compile(
    r"""\s*(import\b|from\s+[\w.]+\s+import\b|use\s|using\s|require\b|\#include\b
      | (const|let|var)\s[^=]+=\s*require\(['"][^'"]+['"]\);?\s*$ | (\w+\s)?"[\w./-]+"\s*$ | \w+,\s*$ | \)\s*$)""",
    re.VERBOSE,
)
_NOT_BOUND = re.compile(r"""from\s+[\w.]+|(require\(|from\s*)['"][^'"]+['"]|[\w:]*::|\w+[./]""")
_KEYWORDS = {"import", "from", "as", "use", "using", "static", "const", "let", "var", "require", "include", "type", "h"}
# What can end the whole runner, or decide for other tests whether they run.
_OVERRULING = re.compile(
    r"\b(TestMain|load_tests|collect_ignore\w*|pytest_plugins|ModuleInitializer)\b|\bdef pytest_"
    r"|\b(os\._exit|os\.Exit|process\.exit|process::exit|System\.exit|Environment\.Exit)\(0?\)|\bpytest\.exit\b"
    r"|\b(it|test|describe)\.only\b|\b(fit|fdescribe)\s*[('\"]|\bexit!"
)
_HOOK = re.compile(
    r"(?i)\bautouse\b|[@\[](before|after|setup|teardown|onetime|testinit)|\b(def|func|fn|void)\s+"
    r"(set_?up|tear_?down|init\b|run\b|skip|assert|fail\b|__)"
)


class Definition(NamedTuple):
    name: str
    lines: range


def overrules_others(text: str) -> bool:
    return bool(_OVERRULING.search(text))


def names_defined(text: str) -> set[str]:
    return {_name(found) for line in text.splitlines() if (found := _DEFINITION.match(line))}


def only_adds(before: str, after: str) -> bool:
    """Whether all that is new is definitions under names of their own, and the imports that those need."""
    lines = after.splitlines()
    added = {number for definition in _new_definitions(before, lines) for number in definition.lines}
    old, rest = _code(before.splitlines()), _code([line for number, line in enumerate(lines) if number not in added])
    needed = _words("\n".join(lines[number] for number in added)) - _words(before)
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, rest, autojunk=False).get_opcodes():
        was, now = old[start:end], rest[new_start:new_end]
        if tag != "equal" and not (all(map(_IMPORT.match, was + now)) and _imports_more(was, now, needed)):
            return False
    return True


def with_new_helpers(before: str, after: str) -> str:
    """A Python module as it was, with the new fixtures and helpers that new tests may need, and their imports."""
    lines = after.splitlines()
    outermost = (each.lines for each in _new_definitions(before, lines) if not _indent(lines[each.lines[0]]))
    helpers = "\n".join(lines[number] for span in outermost for number in span)
    needed = _words(helpers) - _words(before)
    imports = [line for line in lines if re.match(r"(import|from) [^(]*$", line) and _bound([line]) & needed]
    return "\n".join([before, *imports, helpers, ""]) if helpers else before


def _new_definitions(before: str, lines: list[str]) -> Iterator[Definition]:
    """A name that the old text uses at all may shadow something, so it is not new."""
    taken, number = _words(before) | names_defined(before), 0
    while number < len(lines):
        found = _DEFINITION.match(lines[number])
        if found and _name(found) not in taken:
            span = _extent(lines, number)
            text = "\n".join(lines[span.start : span.stop])
            if not (overrules_others(text) or (_HOOK.search(text) and not re.search(r"\bclass\b", found[0]))):
                yield Definition(_name(found), span)
            number = span.stop
        else:
            number += 1


def _extent(lines: list[str], header: int) -> range:
    depth, start, end = _indent(lines[header]), header, header + 1
    # A decorator may go on over several lines, of which the last closes it.
    for number in reversed(range(header)):
        line = lines[number]
        if _indent(line) == depth and _PREAMBLE.match(line):
            start = number
        elif not line.strip() or _indent(line) < depth or (_indent(line) == depth and line.strip() != ")"):
            break
    for number in range(header + 1, len(lines)):
        line = lines[number]
        if line.strip():
            if _indent(line) < depth or (_indent(line) == depth and not _CLOSING.match(line)):
                break
            end = number + 1
    return range(start, end)


def _imports_more(was: list[str], now: list[str], needed: set[str]) -> bool:
    return _words("\n".join(was)) <= _words("\n".join(now)) and _bound(now) - _bound(was) <= needed


def _bound(imports: list[str]) -> set[str]:
    """The names that the lines bind. `import os.path` binds the first of its names, and other languages the last."""
    lines = (re.sub(r"^(\s*import \w+)\.[\w.]+$", r"\1", line) for line in imports)
    return _words(_NOT_BOUND.sub("", "\n".join(lines))) - _KEYWORDS


def _name(found: re.Match[str]) -> str:
    return found["title"] or found["name"] or found["constant"]


def _code(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
