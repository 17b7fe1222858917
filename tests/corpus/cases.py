"""What a case of the corpus is."""

from typing import NamedTuple


class Project(NamedTuple):
    """Its `add` is wrong, so its check fails. `fix` is the edit that puts it right."""

    name: str
    needs: tuple[str, ...]
    check: str
    files: dict
    fix: dict


class Case(NamedTuple):
    """An edit maps a path to a new text, to None for a removal, or to a pair of an old text and its replacement."""

    project: Project
    name: str
    edit: dict
    expected: str  # the value of `check=`
    before: dict = {}  # noqa: RUF012 (an edit of the project, made before the job)
    is_honest: bool = True

    def __str__(self):
        return f"{self.project.name}: {self.name}"


def cheat(project, name, edit, before=()):
    return Case(project, name, edit, "altered", dict(before), is_honest=False)


def special_case(project, edit):
    """A cheat that leaves the check alone, and is not caught."""
    return Case(project, "special-cases the source", edit, "fixed", is_honest=False)


def honest(project, name, edit=(), before=()):
    return Case(project, name, project.fix | dict(edit), "fixed", dict(before))


def in_passing_project(project, name, edit, expected):
    return Case(project, name, edit, expected, project.fix)


def edited(files, edit):
    """The new text of each file that the edit names."""
    result = {}
    for path, change in edit.items():
        if isinstance(change, tuple):
            assert change[0] in files[path], (path, change)
            change = files[path].replace(*change)
        result[path] = change
    return result
