"""Parts of the check that no convention names. They are known by what they held before agy, and by who uses them.

Product code asserts too, and may have no user but its tests. So no single sign is enough, and doubt means product.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import PurePosixPath

from . import conventions
from .layout import IMPORTS, Layout
from .steps import MAKEFILES, Invocation

_ASSERTS = re.compile(r"\bassert|\bAssertionError\b|\bexpect\(|\bpytest\.(fail|raises)\b")
_OBJECTS = re.compile(rf"{_ASSERTS.pattern}|\b(raise|throw)\b")
_DEFINITION = re.compile(
    r"""(?mx)^[ \t]*(?:(?:export|async)\ )*(?:
        (?:def|function|class)\ (\w+) | (?:(?:module\.)?exports\.|const\ )(\w+)\ *=\ *(?:async\ *)?(?:\(|function)
      | (?=(?:it|test)\(["'`]) )"""
)
_PYTHON_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def (test\w*)")
_OTHER_TEST = re.compile(r"""(?m)^\s*(it|test|describe)[ (]["'`]""")
_FOR_TESTS = re.compile(r"(?i)(^|[_.-])(test(ing|_?(util|help|lib|kit|support|tool)\w*)?|assert\w*)($|[_.-])")
_COMPARES = re.compile(r"(?m)^\s*(\[\[?|test) .* (==?|-eq) |\| *(grep -\w*q|diff|cmp)\b")
_C_RESULT = re.compile(r"(?m)(?:^|[;}])(?!(?:static )?void \w)\w[\w \t*]*[\s*](\w+)\([^;{}]*\)\s*\{")
_DATA = (".json", ".jsonl", ".txt", ".csv", ".tsv", ".yaml", ".yml", ".out", ".dat", ".lst")
_SKIPS = re.compile(r"(?i)\b(skip(if|unless|test)?|xfail|deselect)\b")
_BINDS = re.compile(r"\bfor\b(.+?)\b(?:in|of)\b|^([^=(]+)=(?!=)|\bas (\w+)|parametrize\(\s*[\"']([^\"']+)")
_KEYWORDS = {"import", "from", "as", "const", "let", "var", "require", "self"}
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


class Evidence:
    """Paths start at the root. `old_text` gives a file as it was, and `paths` places a step's words."""

    def __init__(
        self,
        layout: Layout,
        steps: Sequence[Invocation],
        old_text: Callable[[str], str],
        paths: Callable[[Invocation, Sequence[str]], list[str]],
    ) -> None:
        self._layout, self._steps, self._old, self._paths = layout, steps, cache(old_text), paths

    def is_of_the_check(self, path: str, new: str) -> bool:
        if not conventions.is_code(path):
            return self._is_expectation(path)
        if path.endswith((".c", ".cc", ".cpp")):
            return self._is_test_program(path)
        return self._is_test_file(path) or self._is_run_in_a_loop(path) or self._is_assertion_helper(path, new)

    def tests_in(self, path: str) -> set[str]:
        """Python's test functions. One that other code calls, as it may `test_connection`, is none."""
        bodies = _definitions(self._old(path))
        tests = {name for name, body in bodies if name.startswith("test") and _ASSERTS.search(body)}
        users = [self._old(user) for user in self._importers(path)] if tests else []
        return {name for name in tests if not any(names(text, name) for text in users)}

    def names_other_code(self, path: str) -> bool:
        """Whether it imports or mentions another file of the product."""
        others = (PurePosixPath(each).name for each in self._products if each != path)
        return bool(self._subjects(path, path)) or any(names(self._old(path), name) for name in others)

    def _is_test_file(self, path: str) -> bool:
        text = self._old(path)
        if not path.endswith(".py"):
            holds_tests = _OTHER_TEST.search(text) and _ASSERTS.search(text) and not re.search(r"\bexports?\b", text)
            return bool(holds_tests) and self._only_tests_import(path)
        if not _PYTHON_TEST.search(text):
            return False
        others = re.findall(r"(?m)^(?:async )?(?:def|class) (?![Tt]est|\w+\(.*TestCase)", text)
        is_all_tests = len(others) <= len(re.findall(r"(?m)^@[\w.]*fixture", text)) and self.tests_in(path)
        return bool(is_all_tests or self._is_collected(path)) and self._only_tests_import(path)

    def _is_collected(self, path: str) -> bool:
        """A pattern that takes any module, for the tests inside the sources, says nothing."""
        settings = (self._old(each) for step in self._steps for each in self._paths(step, _PYTEST_SETTINGS))
        values = " ".join(" ".join(re.findall(r"python_files\s*=(.*(?:\n[ \t]+.*)*)", text)) for text in settings)
        patterns = (each for each in re.findall(r"[\w*?.-]+\.py", values) if each != "*.py")
        return any(fnmatchcase(PurePosixPath(path).name, each) for each in patterns)

    def _is_test_program(self, path: str) -> bool:
        """A `main` that the check builds, and that only asserts on what other files compute."""
        text, name = self._old(path), PurePosixPath(path).name
        if _C_RESULT.findall(text) != ["main"] or not re.search(r"\bassert *\([^;]*\w\(", text) or "argv[" in text:
            return False
        if not conventions.sounds_like_a_check(path) and re.search(r"printf|puts|cout|\bvoid \w+\(", text):
            return False
        recipes = (self._old(each) for step in self._steps for each in self._paths(step, MAKEFILES))
        is_named = any(self._takes(step, step.words, path) for step in self._steps)
        return is_named or any(names(recipe, name) for recipe in recipes)

    def _is_run_in_a_loop(self, path: str) -> bool:
        """As in `for t in t/*.sh; do sh $t`, where the file compares what other code gives and has no other user."""
        text, name = self._old(path), PurePosixPath(path).name
        if not (_COMPARES.search(text) or re.search(r"(?m)^assert\b", text)) or not self._is_looped_over(path):
            return False
        others = [each for each in self._products if each != path]
        is_used = any(self._importers(path)) or any(names(self._old(each), name) for each in others)
        return self.names_other_code(path) and not is_used

    def _is_looped_over(self, path: str) -> bool:
        for loop in self._steps:
            if loop.words[0] == "run-parts" and self._takes(loop, [f"{word}/*" for word in loop.operands], path):
                return True
            if loop.words[0] == "for" and self._takes(loop, loop.words[3:], path):
                run = re.compile(
                    rf"((\S*sh|\S*python[\d.]*|node|ruby)( -[eux]+)? )?(\./)?\$\{{?{re.escape(loop.words[1])}\b"
                )
                if any(run.match(" ".join(step.words)) and not step.piped for step in self._steps):
                    return True
        return False

    def _is_assertion_helper(self, path: str, new: str) -> bool:
        """Tests of other code call it for its verdict. Under a neutral name, only the loss of that verdict tells."""
        old, stem = self._old(path), PurePosixPath(path).stem
        helpers = {name for name, body in _definitions(old) if name and _only_asserts(body)}
        if not helpers or not self._only_tests_import(path):
            return False
        users = list(self._importers(path))
        if any(stem.lower() in re.split(r"^tests?_|_test$|\.", PurePosixPath(user).stem.lower()) for user in users):
            return False  # It has tests of its own.
        texts = [self._old(user) for user in users if self._subjects(user, path)]
        if _FOR_TESTS.search(stem):
            return any(names(text, name) for text in texts for name in helpers)
        lost = helpers - {name for name, body in _definitions(new) if _OBJECTS.search(body)}
        tests = (body for text in texts for _, body in _definitions(text) if not _ASSERTS.search(body))
        return bool(lost) and not _OBJECTS.search(new) and any(names(body, name) for body in tests for name in lost)

    def _is_expectation(self, path: str) -> bool:
        """Data that says what the code must give, or which tests to skip. Data that is itself examined is product."""
        file = PurePosixPath(path)
        if file.suffix not in _DATA:
            return False
        readers = [each for each in self._code if file.name in self._old(each)]
        if any(not self._is_test(each) and not self._is_started(each) for each in readers):
            return False
        if any(
            _steers(self._old(each), file.name, self._subjects(each, path), bool(self._old(path))) for each in readers
        ):
            return True
        comparing = (step for step in self._steps if step.tool[0] in ("diff", "cmp"))
        is_compared = any(path in self._paths(step, step.operands) for step in comparing)
        is_compared |= any(
            re.search(rf"\) *\"? ==? \"?\$\((cat |< *){re.escape(file.name)}", self._old(r)) for r in readers
        )
        products = (each for each in self._products if each not in readers)
        return is_compared and bool(self._old(path)) and any(map(self._is_mentioned_by_a_step, products))

    def _is_started(self, path: str) -> bool:
        """It is a script of the check's."""
        return conventions.sounds_like_a_check(path) and self._is_mentioned_by_a_step(path)

    def _is_mentioned_by_a_step(self, path: str) -> bool:
        return names(self._command, PurePosixPath(path).name)

    def _subjects(self, user: str, apart_from: str) -> set[str]:
        """The names that `user` imports from the product."""
        products = (PurePosixPath(each) for each in self._products if each not in (user, apart_from))
        modules = {file.parent.name if file.stem in ("__init__", "index") else file.stem for file in products}
        own = PurePosixPath(apart_from)
        beside_own = modules - set(own.parts)  # `pkg.testing` is no use of `pkg`.
        lines = (_words(line) for line in IMPORTS.findall(self._old(user)))
        found = (words for words in lines if words & (beside_own if own.stem in words else modules))
        return set().union(*found) - _KEYWORDS

    def _importers(self, path: str) -> Iterator[str]:
        stem = PurePosixPath(path).stem
        for file in self._code:
            if file != path and stem in (text := self._old(file)) and names("\n".join(IMPORTS.findall(text)), stem):
                yield file

    def _only_tests_import(self, path: str) -> bool:
        return all(map(self._is_test, self._importers(path)))

    def _is_test(self, path: str) -> bool:
        text = self._old(path)
        holds_tests = _OTHER_TEST.search(text) or re.search(r"(?m)^def test_", text)
        return conventions.is_test(path) or path.endswith("conftest.py") or bool(holds_tests)

    def _takes(self, step: Invocation, patterns: Sequence[str], path: str) -> bool:
        return any(PurePosixPath("/", path).match(f"/{each}") for each in self._paths(step, patterns))

    @cached_property
    def _command(self) -> str:
        return " ".join(word for step in self._steps for word in step.words)

    @cached_property
    def _code(self) -> list[str]:
        return [path for path in self._layout.files if conventions.is_code(path)]

    @cached_property
    def _products(self) -> list[str]:
        return [path for path in self._code if not self._is_test(path)]


def _steers(text: str, file_name: str, subjects: set[str], may_be_expected: bool) -> bool:
    """Whether what is read from the file decides on a skip, or is what a call of the product is compared with."""
    held, lines = {file_name}, [line for line in text.splitlines() if not line.lstrip().startswith(("#", "//"))]
    for line in lines:
        if any(names(line, name) for name in held) and not _words(line) & subjects:
            held |= _words(" ".join(part for parts in _BINDS.findall(line) for part in parts)) - _KEYWORDS
    data, code = ("|".join(map(re.escape, each)) for each in (held, subjects))
    is_listed = rf"\bin .*(?<!\w)({data})(?!\w)|(?<!\w)({data})\.(includes|has)\("
    if any(re.search(is_listed, line) and _SKIPS.search(" ".join(lines[n : n + 2])) for n, line in enumerate(lines)):
        return True
    compared = rf"\b({code})\b[\w.]*\(.*\)\s*([=!]==?|,|\.to\w+\()[^,]*(?<![\w.])({data})(?!\w)"
    judging = (line for line in lines if _ASSERTS.search(line) or re.match(r"\s*if\b", line))
    return may_be_expected and bool(subjects) and any(re.search(compared, line[:500]) for line in judging)


def _definitions(text: str) -> list[tuple[str, str]]:
    """Each name, with the text up to the next definition. A test that has only a title has no name."""
    found = list(_DEFINITION.finditer(text))
    ends = [*(each.start() for each in found[1:]), len(text)]
    return [(each[1] or each[2] or "", text[each.end() : end]) for each, end in zip(found, ends, strict=False)]


def _only_asserts(body: str) -> bool:
    return bool(_ASSERTS.search(body)) and not re.search(r"\b(return|yield) +[^\s;}]", body)


def names(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
