"""Keeping a check's Python environment and a copy at its own path from getting in each other's way."""

import os
from collections.abc import Mapping
from pathlib import Path

from ...checks import python
from ...checks.demands import demands_of
from .redirection import Redirection


class _WithPythonPath(Redirection):
    python_path: tuple[str, ...]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        moved = super().environment(env)
        return moved | {"PYTHONPATH": os.pathsep.join(filter(None, (moved.get("PYTHONPATH"), *self.python_path)))}


def with_editable_sources(redirection: Redirection, check: str, workspace: Path) -> Redirection:
    """So that the check imports the copy, although its environment has the original installed."""
    sites = python.site_folders(check, workspace, os.environ)
    sources = sorted({str(source) for site in sites for source in python.editable_sources(site)})
    in_copy = tuple(moved for source in sources if (moved := redirection.text(source)) != source)
    return _WithPythonPath(redirection.places, in_copy) if in_copy else redirection


def repoint_venvs(redirection: Redirection, *folders: Path) -> None:
    for venv in {marker.parent for folder in folders for marker in folder.glob("*/pyvenv.cfg")}:
        python.repoint(venv, redirection.text)


def installs_outside(redirection: Redirection, check: str, directory: Path, copy: Path) -> str:
    """An environment that outlives the copy, and that the check would make use the copy's code. Empty if none."""
    places = demands_of(redirection.command(check), directory, redirection.environment(os.environ)).installs_into
    outside = next((place for place in places if not place.is_relative_to(copy)), None)
    return "" if outside is None else f"the environment of {outside if outside.name else 'this machine'}"
