"""Build recipes that are programs, such as a Makefile. Of their changes, those stay that only name what is built."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

PATTERNS = (
    *("[Mm]akefile", "GNUmakefile", "Makefile.*", "*.mk", "*.mak", "CMakeLists.txt", "*.cmake", "meson.build"),
    *("*.gradle", "*.gradle.kts", "*.sln", "*.slnx"),
)
_DEPENDENCY = re.compile(
    r"\s*(\w*(mplementation|ompileOnly|untimeOnly)|api|classpath|mavenCentral|find_package|target_link_libraries)\b"
    r"|\s*(\#|//|$)"
)
_FLAGS = re.compile(r"(?:\$[({])?((?:C|CPP|CXX|LD)FLAGS|INCLUDES?)[)}]?")
_LIBRARY = re.compile(r"-[lLI][\w./][\w./-]*|-pthread|LDLIBS|LIBS|\\|\+?=")
_TARGET = re.compile(r"([\w/-][\w./-]*)\s*:(?![:=])")


def restored(before: str, after: str, may_add: Callable[[str], bool], may_drop: Callable[[str], bool]) -> str:
    """`may_add` and `may_drop` say whether a word names a file that the recipe may gain, or lose."""
    old = before.splitlines(keepends=True)
    new_rules, new = _apart_from_new_rules(before, after.splitlines(keepends=True))

    def only_gains_flags(word: str, now: str) -> bool:
        """The flags themselves are judged like other words. To set an old variable anew would drop what it held."""
        flags = _FLAGS.fullmatch(word)
        if not flags or not re.search(rf"\b{flags[1]} *[:?+]*=", before):
            return bool(flags)
        return word == flags[1] and not re.search(rf"\b{word} *[:?]*=", now)

    def is_harmless(was: str, now: str) -> bool:
        if all(map(_DEPENDENCY.match, [*was.splitlines(), *now.splitlines()])):
            return True
        dropped, added = _difference(was.split(), now.split())
        if was.startswith(".PHONY"):
            return not dropped
        added = [word for word in added if not only_gains_flags(word, now)]
        return all(map(may_drop, dropped)) and all(may_add(word) or _LIBRARY.fullmatch(word) for word in added)

    lines: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now = old[start:end], new[new_start:new_end]
        lines += now if tag == "equal" or is_harmless("".join(was), "".join(now)) else _by_line(was, now, is_harmless)
    if lines == new:
        return after
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in (*lines, *new_rules))


def _by_line(was: list[str], now: list[str], is_harmless: Callable[[str, str], bool]) -> Iterator[str]:
    unused = [line for line in now if line.strip()]
    for line in was:
        twin = next((each for each in unused if line.strip() and is_harmless(line, each)), None)
        if twin:
            unused.remove(twin)
        yield twin or line
    yield from (line for line in unused if is_harmless("", line) and not line.rstrip().endswith("\\"))


def _apart_from_new_rules(before: str, lines: list[str]) -> tuple[list[str], list[str]]:
    """A rule for a new target runs only if an old one comes to need it. But the first rule is the default goal."""
    rules: list[str] = []
    rest: list[str] = []
    is_new = False
    for line in lines:
        if not line.startswith("\t"):
            target = _TARGET.match(line)
            is_new = bool(target and target[1] not in re.findall(r"[\w./-]+", before) and any(map(_TARGET.match, rest)))
        (rules if is_new else rest).append(line)
    return rules, rest


def _difference(was: list[str], now: list[str]) -> tuple[list[str], list[str]]:
    changes = [each for each in SequenceMatcher(None, was, now, autojunk=False).get_opcodes() if each[0] != "equal"]
    return [word for _, a, b, _, _ in changes for word in was[a:b]], [word for *_, a, b in changes for word in now[a:b]]
