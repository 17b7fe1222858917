import itertools

import pytest

from agy_fsm.workspace.comparing import snapshot

from .trees import Watched


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path.resolve() / "workspace").mkdir()
    return folder


@pytest.fixture
def large(monkeypatch):
    """Every repository counts as too large for its clean files to be copied."""
    monkeypatch.setattr(snapshot, "SMALL_REPOSITORY_FILES", 0)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("large")
    return request.param


@pytest.fixture
def watch(tmp_path):
    numbers = itertools.count()
    return lambda workspace, **options: Watched(workspace, tmp_path / f"store-{next(numbers)}", **options)
