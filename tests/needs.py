"""What some tests need from the machine. Without it they skip with a reason; in CI they fail."""

import os
import shutil

import pytest


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("AGY_FSM_TEST_ALL") else pytest.skip)(f"needs {what}")
    return found


def program(name):
    return need(shutil.which(name), name)
