import pytest

from agy_fsm.isolation.view.support import SWITCH, why_no_view

from ..needs import need
from .runs import project


@pytest.fixture
def views(monkeypatch):
    """For tests that need a machine which allows a private view."""
    monkeypatch.delenv(SWITCH, raising=False)
    reason = why_no_view()
    need(not reason, f"a machine that allows user and mount namespaces, and overlays in them ({reason})")


@pytest.fixture
def project_in_view(views, host):
    """Switches the host's view on, and gives it a repository with ignored files at an awkward path."""
    host.use_view()
    host.workspace = project(host.folder / "my work, v:2")
