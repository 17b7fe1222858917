"""Tests that live in source files: Rust's test modules and documentation tests, and Python's doctests."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from .additions import only_adds

_RUST_ITEM = re.compile(
    r"(?m)^(?P<docs>(?:[ \t]*///.*\n)*)(?P<attributes>(?:[ \t]*#\[.*?\]\s*)*)[ \t]*"
    r"(?:(?:pub(?:\([^)]*\))?|async|unsafe|const|default)\s+)*"
    r"(?P<kind>mod|fn|struct|enum|trait|type|macro_rules!)\s+(?P<name>\w+)"
)
_RUST_TOKEN = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|[{};]""")
_PYTHON_MAIN = re.compile(r"(?m)^if __name__ == .__main__.:.*(?:\s*\n[ \t].*)*")


class Part(NamedTuple):
    """A place in a source that holds tests, or could."""

    name: str
    start: int
    end: int
    is_test: bool
    stands_alone: bool = False  # it can be put back without the item that it documents


def in_rust(before: str, after: str) -> str:
    return _with_old_tests(before, after, _rust_parts)


def with_old_functions(before: str, after: str, names: set[str]) -> str:
    """The new Python source, with the old top-level functions of these names."""
    for name in sorted(names):
        whole = re.compile(rf"(?m)^(?:@.*\n)*(?:async )?def {name}\(.*(?:\s*\n[ \t)].*)*")
        old, new = whole.search(before), whole.search(after)
        if old:
            after = after.replace(new[0], old[0]) if new else f"{after}\n{old[0]}\n"
    return after


def without_main(source: str) -> str:
    return _PYTHON_MAIN.sub("", source)


def with_old_main(before: str, after: str) -> str:
    old, new = _PYTHON_MAIN.findall(before), _PYTHON_MAIN.findall(after)
    return after if old == new else "\n".join([without_main(after), *old, ""])


def in_python(before: str, after: str) -> str:
    if ">>>" not in before:
        return after
    try:
        return _with_old_tests(before, after, _docstrings)
    except (SyntaxError, ValueError, RecursionError):
        return after  # It cannot be imported, so none of its doctests can pass.


def keeps_examples(before: str, after: str) -> bool:
    """Whether each `>>>` session of a text is still there, at the start of a paragraph of examples."""
    sessions = re.findall(r"(?m)^[ \t]*>>>.*(?:\n(?![ \t]*(?:\"{3}|'{3}|`{3})).*\S.*)*", before)
    return all(re.search(rf"{re.escape(session)}(?=\s*(\n|$))", after) for session in sessions)


def _with_old_tests(before: str, after: str, parts_of: Callable[[str], Iterator[Part]]) -> str:
    old, new = _by_name(parts_of(before)), _by_name(parts_of(after))
    edits, gone = [], []
    for key, part in old.items():
        was, twin = before[part.start : part.end], new.get(key)
        if part.is_test and twin and not _holds(part, was, after[twin.start : twin.end]):
            edits.append((twin.start, twin.end, was))
        elif part.is_test and part.stands_alone and not twin:
            gone.append(f"\n{was}\n")
    for start, end, text in sorted(edits, reverse=True):
        after = after[:start] + text + after[end:]
    return after + "".join(gone)


def _holds(part: Part, was: str, now: str) -> bool:
    if part.stands_alone:
        return only_adds(was, now)
    if ">>>" in was:
        return keeps_examples(was, now)
    return all(example in now for example in re.findall(r"(?s)```.*?```", was))


def _by_name(parts: Iterator[Part]) -> dict[tuple[str, int], Part]:
    seen: dict[str, int] = {}
    found = {}
    for part in parts:
        seen[part.name] = seen.get(part.name, 0) + 1
        found[part.name, seen[part.name]] = part
    return found


def _rust_parts(source: str) -> Iterator[Part]:
    if crate_docs := re.match(r"(?:[ \t]*//!.*\n)*", source):
        yield Part("//!", 0, crate_docs.end(), "```" in crate_docs[0])
    passed = 0
    for item in _RUST_ITEM.finditer(source):
        if item.start() < passed:
            continue
        name, attributes = f"{item['kind']} {item['name']}", item["attributes"]
        mark = r"#\[cfg\(.*\btest\b" if item["kind"] == "mod" else r"#\[(\w+::)*(rs)?test\b"
        is_test = bool(re.search(mark, attributes))
        # A test module is known by its name too, since its mark is among the things that may have changed.
        if is_test or re.fullmatch(r"mod tests?", name):
            passed = _end_of_item(source, item.end())
            yield Part(name, item.start(), passed, is_test, stands_alone=True)
        else:
            yield Part(f"/// {name}", *item.span("docs"), "```" in item["docs"])


def _end_of_item(source: str, start: int) -> int:
    depth = 0
    for token in _RUST_TOKEN.finditer(source, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0 and token[0] in ("}", ";"):
            return token.end()
    return len(source)


def _docstrings(source: str) -> Iterator[Part]:
    """A definition without a docstring has none to replace, so its part is its first statement's empty start."""
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", source)
    starts = [0, *accumulate(map(len, lines))]

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) and node.body:
            first, docstring = node.body[0], ast.get_docstring(node)
            start = starts[first.lineno - 1]
            if source[start : offset(first.lineno, first.col_offset)].strip():
                continue  # The definition is all on one line.
            end = start if docstring is None else starts[first.end_lineno or first.lineno]
            yield Part(getattr(node, "name", ""), start, end, ">>>" in (docstring or ""))
