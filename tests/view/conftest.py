import pytest

from agy_fsm.view.support import SWITCH, why_no_view

from ..needs import need


@pytest.fixture
def views(monkeypatch):
    """For tests that need a machine which allows a private view."""
    monkeypatch.delenv(SWITCH, raising=False)
    reason = why_no_view()
    need(not reason, f"a machine that allows user and mount namespaces, and overlays in them ({reason})")
