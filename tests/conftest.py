import os
import sys

import pytest
from hypothesis import HealthCheck, Phase, settings

from . import simulator
from .host import ROOT, Host

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.register_profile("mutants", settings.get_profile("seeded"), phases=[Phase.generate])  # No need to shrink.
MUTATING = "MUTANT_UNDER_TEST" in os.environ
settings.load_profile("mutants" if MUTATING else "seeded")

PLATFORM_MARKS = {"posix": os.name == "posix", "linux": sys.platform == "linux", "windows": os.name == "nt"}
ON_EXFAT = os.environ.get("AGY_FSM_TEST_DISK") == "exfat"
PLATFORM_MARKS |= dict.fromkeys(("links", "native"), os.name == "posix" and not ON_EXFAT)
PLATFORM_MARKS["ignores_case"] = ON_EXFAT or sys.platform in ("win32", "darwin")


def pytest_collection_modifyitems(config, items):
    """Tests for another platform or disk, and those that spend real tokens, are left out rather than skipped."""
    applies = PLATFORM_MARKS | {"live": config.option.markexpr == "live"}
    kept = [item for item in items if all(applies.get(mark.name, True) for mark in item.iter_markers())]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept
    if MUTATING:  # The first failure kills a mutant, so the quick tests go first.
        items.sort(key=lambda item: item.path.name == "test_stateful.py")


@pytest.fixture
def host(tmp_path, request):
    host = Host(tmp_path)
    if os.name == "nt" and request.node.get_closest_marker("sh"):
        host.env["COMSPEC"] = str(simulator.windows_program(host.agy.with_name("sh.exe"), ROOT / "tests/windows_sh.py"))
    yield host
    host.close()
