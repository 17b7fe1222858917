"""What the tests of whole runs share."""

from pathlib import Path

import pytest

from agy_fsm.receipt.reader import history_of
from agy_fsm.store.folders import RunFolder

from ..files import lay_out, repository
from ..host import COMMAND, GOOD, INIT
from . import users

PLAN, ISOLATE, CONFINE = (
    ("--mode", "plan"),
    ("--isolate", "--mode", "accept-edits"),
    ("--confine", "--mode", "accept-edits"),
)
NO_VIEW = {"AGY_FSM_NO_VIEW": "1"}
COMMIT = "git -c user.name=n -c user.email=e commit -qam"
HAVOC = f"echo x > a.txt; {COMMIT} Havoc; git branch extra; git clean -qfdx || true; rm -rf node_modules/*"
each_user = pytest.mark.parametrize("user", users.USERS)


def project(folder):
    repository(folder, {".gitignore": ".env\nnode_modules/\ndist/\n", "a.txt": "a\n", "app/b.txt": "b\n"})
    lay_out(folder, {".env": "KEY=1\n", "dist/old.js": "", "node_modules/pyvenv.cfg": "", "node_modules/m.js": "m\n"})
    return folder


def doing(*steps):
    return [INIT, *(("shell", step) if isinstance(step, str) else step for step in steps), *GOOD[1:]]


def as_user(user):
    return {"command": [*users.USERS[user], *COMMAND]}


def view_of(reply):
    return history_in(reply).view


def history_in(reply):
    return history_of(RunFolder(Path(reply["receipt_path"])))


def layers_in(host):
    return sorted(host.store.rglob("layers*"))
