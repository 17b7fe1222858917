"""Shrinking the product's limits, so that a few tiny files lie on both sides of each. The oracle knows none of this."""

import importlib
import pkgutil
import sys
from contextlib import ExitStack, contextmanager
from functools import cache
from unittest import mock

from agy_fsm import api, isolation, jobs, workspace
from agy_fsm.isolation.copy import git_index, ignored_files
from agy_fsm.isolation.view import policies
from agy_fsm.jobs import ignored_changes
from agy_fsm.workspace import versions
from agy_fsm.workspace.comparing import ignored, inventory, snapshot, walk

SHRUNK = {
    "file size": [(versions, "LARGEST_KEPT", 2000)],
    "copies": [
        (inventory, "LEAST_CHARGE", 500),
        (inventory, "ROOM", 4000),
        (inventory, "ROOM_FOR_OUTPUT", 500),
        (inventory, "ROOM_TO_COMPARE", 1500),
    ],
    "scan": [(versions, "KEPT_PER_SCAN", 3300)],
    "entries": [(walk, "MOST_ENTRIES", 20), (walk, "LEAST_FOR_EACH", 8)],
    "names": [
        (ignored, "MOST_NAMED", 3),
        (ignored_changes, "NAMED_IN_A_LINE", 2),
        (ignored_changes, "_MOST_LINES", dict.fromkeys(ignored_changes._MOST_LINES, 2)),
    ],
    "ignored in a copy": [
        (ignored_files, "SMALL_FOLDER", ignored_files.Size(5, 4000)),
        (ignored_files, "MOST_COPIED", ignored_files.Size(12, 5000)),
    ],
    "repository size": [(snapshot, "SMALL_REPOSITORY_FILES", 3), (git_index, "FEW_ENTRIES", 3)],
    "mounts": [(ignored_files, "MOST_LENT", 1), (policies, "MOST_SHIELDS", 2)],
}


@contextmanager
def shrunk(limits):
    with ExitStack() as held:
        for home, name, small in (row for limit in limits for row in SHRUNK[limit]):
            usual = getattr(home, name)
            for module in _modules():
                if vars(module).get(name) is usual:
                    held.enter_context(mock.patch.object(module, name, small))
            for method in (versions.Vault.__init__, versions.Vault.with_fresh_room):
                if method.__defaults__[-1] is usual:
                    held.callback(setattr, method, "__defaults__", method.__defaults__)
                    method.__defaults__ = (*method.__defaults__[:-1], small)
        yield


@cache
def _modules():
    """All that may import a limit by its name. One that was loaded later would keep the shrunken value for good."""
    for package in (api, isolation, jobs, workspace):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if sys.platform == "linux" or ".view." not in found.name:
                importlib.import_module(found.name)
    return [module for name, module in sys.modules.items() if name.startswith("agy_fsm.")]
