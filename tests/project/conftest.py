import shutil

import pytest

from ..host import ROOT


@pytest.fixture
def clone(tmp_path):
    """The project's files as a fresh clone has them, in a path with spaces."""
    local = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "mutants", "dist")
    return shutil.copytree(ROOT, tmp_path.resolve() / "a clone", ignore=local)
