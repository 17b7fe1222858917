import shutil

import pytest

from ..host import ROOT

NOT_IN_A_CLONE = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "mutants", "dist")


@pytest.fixture
def clone(tmp_path):
    """The project's files as a fresh clone has them, in a path with spaces."""
    return shutil.copytree(ROOT, tmp_path.resolve() / "a clone", ignore=NOT_IN_A_CLONE)
