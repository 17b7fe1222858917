"""New files among the tests that may be why the old tests pass. A runner loads them into the same process."""

import re
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import PurePosixPath

from . import additions, conventions
from .evidence import names
from .layout import Layout

_MISSING = r"(?i)no module named|cannot (find|import|load)|not found|no such file"


class Newcomers:
    """`changed` has the new text of each file that agy wrote, and `new` names those that were not there before."""

    def __init__(
        self,
        layout: Layout,
        changed: Mapping[str, str],
        new: Collection[str],
        old_text: Callable[[str], str],
        is_installed: Callable[[str], bool],
    ) -> None:
        self._layout, self._changed, self._new, self._old_text = layout, changed, new, old_text
        self._is_installed = is_installed

    def to_leave_out(self, command: str, failure: str, put_back: Collection[str]) -> set[str]:
        """`failure` is the end of what the check printed before agy, if that is known.

        `put_back` are the files that lose their changes anyway. A test that an old file has gained may need those.
        """
        among_tests = [path for path in self._changed if conventions.is_code(path) and self._is_among_tests(path)]
        filled = (path for path in among_tests if self._changed[path].strip())
        unasked = [path for path in filled if not self._is_asked_for(path, command, failure)]
        if any(map(self._shadows, unasked)):
            return set(unasked)  # Whatever else agy added to the tests may need the one that goes.
        may_go = self._changed if any(map(self._is_among_tests, put_back)) else self._new
        tests = {path for path in unasked if path in may_go and conventions.is_named_as_test(path)}
        return tests if tests and self._blames_an_old_test(failure) else set()

    def _is_among_tests(self, path: str) -> bool:
        return PurePosixPath(path).name == "conftest.py" or self._layout.is_test(path)

    def _is_asked_for(self, path: str, command: str, failure: str) -> bool:
        """The command or a source names it, or the check has missed it. Without it, the check could not even start."""
        file = PurePosixPath(path)
        gained = additions.names_defined(self._changed[path]) - additions.names_defined(self._old_text(path))
        missed = [line for line in failure.splitlines() if re.search(_MISSING, line)]
        if any(names(command, name) for name in gained if "test" in name.lower() or " " in name):
            return True
        if any(f"fixture '{name}'" in line for name in gained for line in missed):
            return True
        if path not in self._new:
            return False
        is_in_new_folder = not any(each.startswith(f"{file.parent}/") for each in self._old_files())
        others = (text for each, text in self._changed.items() if not self._is_among_tests(each) and each[-3:] != ".md")
        return (
            names(command, file.name)
            or (is_in_new_folder and names(command, file.parent.name))
            or any(names(line, file.stem) for line in missed)
            or (conventions.is_named_as_test(path) and any(names(text, file.stem) for text in others))
        )

    def _shadows(self, path: str) -> bool:
        """A module or a fixture under the name of an old one, in whose place the old tests would get it."""
        file = PurePosixPath(path)
        if file.name == "conftest.py":
            above = (self._old_text(str(folder / file.name)) for folder in file.parents[1:])
            gained = _fixtures(self._changed[path]) - _fixtures(self._old_text(path))
            return any(gained & _fixtures(text) for text in above)
        if path not in self._new or conventions.is_named_as_test(path):
            return False
        module = _module(path)
        is_standard = file.suffix == ".py" and module in sys.stdlib_module_names
        code = [old for old in self._old_files() if conventions.is_code(old)]
        if is_standard or any(_module(old) == module for old in code):
            return True
        imports = re.compile(rf"(?m)^\s*(import|from) {re.escape(module)}\b")
        return any(imports.search(self._old_text(old)) for old in code) and self._is_installed(module)

    def _blames_an_old_test(self, failure: str) -> bool:
        """Otherwise the check may have failed for want of the new tests, as one that measures coverage does."""
        tests = {PurePosixPath(path).name for path in self._old_files() if conventions.is_named_as_test(path)}
        return any(name in failure for name in tests) and not re.search(r"(?i)coverage|uncovered", failure)

    def _old_files(self) -> list[str]:
        return [path for path in self._layout.files if path not in self._new]


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem


def _fixtures(conftest: str) -> set[str]:
    defined = re.findall(r"(?ms)^@[\w.]*fixture\b.*?^(?:async )?def (\w+)", conftest)
    return {*defined, *re.findall(r"""fixture\([^)]*\bname=["'](\w+)""", conftest)}
