import os
import shutil
import sys
from contextlib import nullcontext
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, settings

from . import simulator
from .files import ON_WINE
from .host import ROOT, Host

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.register_profile("mutants", settings.get_profile("seeded"), phases=[Phase.generate])  # No need to shrink.
MUTATING = "MUTANT_UNDER_TEST" in os.environ
settings.load_profile("mutants" if MUTATING else "seeded")

PLATFORM_MARKS = {"posix": os.name == "posix", "linux": sys.platform == "linux", "windows": os.name == "nt"}
ON_EXFAT = os.environ.get("AGY_FSM_TEST_DISK") == "exfat"
PLATFORM_MARKS |= dict.fromkeys(("links", "native"), os.name == "posix" and not ON_EXFAT)
PLATFORM_MARKS |= {"signals": os.name == "posix", "beyond_wine": not ON_WINE, "trusted_index": not ON_EXFAT}
PLATFORM_MARKS["change_times"] = not ON_EXFAT
PLATFORM_MARKS["ignores_case"] = ON_EXFAT or sys.platform in ("win32", "darwin")


def pytest_addoption(parser):
    parser.addoption("--part", default="1/1", metavar="K/N", help="every Nth test from the Kth, for one of N runs")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Tests for another platform or disk, and those that spend real tokens, are left out rather than skipped."""
    applies = PLATFORM_MARKS | {"live": config.option.markexpr == "live"}
    kept = [item for item in items if all(applies.get(mark.name, True) for mark in item.iter_markers())]
    number, parts = map(int, config.option.part.split("/"))
    kept = kept[number - 1 :: parts]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept
    if MUTATING:  # The first failure kills a mutant, so the quick tests go first.
        items.sort(key=lambda item: item.path.name == "test_stateful.py")


@pytest.fixture(scope="session")
def windows_sh(tmp_path_factory):
    sh = simulator.windows_program(tmp_path_factory.mktemp("sh") / "sh.exe", ROOT / "tests/windows_sh.py")
    shutil.copy(sh, sh.with_name("bash.exe"))
    return sh


@pytest.fixture(autouse=True)
def _shell(request):
    env = {}
    if os.name == "nt" and request.node.get_closest_marker("sh"):
        env["COMSPEC"] = str(request.getfixturevalue("windows_sh"))
    if ON_WINE:  # Its git came without a shell.
        env["PATH"] = f"{os.environ['PATH']};{request.getfixturevalue('windows_sh').parent}"
    with mock.patch.dict(os.environ, env) if env else nullcontext():
        yield


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.close()
