"""Four isolated runs at once on a real Python project and a real npm project, with and without the view."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ..files import lay_out, repository
from ..host import INIT, RESULT
from ..needs import need, program
from .trees import everything_in

pytestmark = [pytest.mark.linux, pytest.mark.git]
ISOLATED = ("--isolate", "--mode", "accept-edits")


class Project(NamedTuple):
    check: str  # as one would run it in the workspace
    check_without_view: str
    # The files that each run writes. `renaming` and `calling` each pass, and touch different files, but not together.
    broken: dict
    harmless: dict
    renaming: dict
    calling: dict


@pytest.fixture
def packages():
    """Where CI has downloaded what the projects install."""
    folder = Path(program("antigravity-python")).parents[1] / "project-packages"
    return need(folder.is_dir() and folder, "the packages that .ci/parts/engine downloads")


def python_project(host, packages):
    def case(module, function, result):
        return f"from shop.{module} import {function}\ndef test_it():\n    assert {function}([1, 2]) == {result}\n"

    pyproject = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "shop"\nversion = "1"\n'
    cart, test = "src/shop/cart.py", "tests/test_cart.py"
    files = {"pyproject.toml": pyproject, ".gitignore": ".venv/\n*.egg-info/\n__pycache__/\n.pytest_cache/\n"}
    files |= {"src/shop/__init__.py": "", cart: "def total(items):\n    return sum(items)\n"}
    repository(host.workspace, files | {test: case("cart", "total", 3)})
    uv = f"{sys.executable} -m uv -q --no-cache --no-config --offline"
    install = f"{uv} venv --clear -p {sys.executable} && {uv} pip install -p .venv --no-index -f {packages} pytest -e ."
    subprocess.run(install, shell=True, cwd=host.workspace, env=host.env, check=True)
    host.env |= {"VIRTUAL_ENV": f"{host.workspace}/.venv", "PATH": f"{host.workspace}/.venv/bin:{host.env['PATH']}"}
    tax = "from shop import cart\ndef gross(items):\n    return cart.total(items) * 2\n"
    return Project(
        check=f"cd '{host.workspace}' && '{host.workspace}/.venv/bin/pytest' -q",
        check_without_view=f"{install} && .venv/bin/pytest -q",
        broken={cart: "def total(items):\n    return sum(itmes)\n"},
        harmless={"src/shop/size.py": "count = len\n", "tests/test_size.py": case("size", "count", 2)},
        renaming={cart: "def amount(items):\n    return sum(items)\n", test: case("cart", "amount", 3)},
        calling={"src/shop/tax.py": tax, "tests/test_tax.py": case("tax", "gross", 6)},
    )


def npm_project(host, packages):
    def case(module, function, result):
        lines = ["const { test } = require('uvu'), assert = require('uvu/assert')"]
        lines += [f"test('it', () => assert.is(require('../src/{module}').{function}([1, 2]), {result}))", "test.run()"]
        return "\n".join(lines)

    program("npm")
    manifest = json.loads((packages / "uvu/package.json").read_text()) | {"scripts": {"test": "uvu tests"}}
    cart, test, body = "src/cart.js", "tests/cart.js", "items => items.reduce((a, b) => a + b)\n"
    files = {"package.json": json.dumps(manifest), ".gitignore": "node_modules/\n", cart: f"exports.total = {body}"}
    repository(host.workspace, files | {test: case("cart", "total", 3)})
    shutil.copytree(packages / "uvu/node_modules", host.workspace / "node_modules", symlinks=True)
    # As large as a real one, so that the view lends it instead of copying it.
    lay_out(host.workspace, {f"node_modules/large/{number}.js": "" for number in range(1_100)})
    host.env["npm_config_update_notifier"] = "false"
    tax = "exports.gross = items => require('./cart').total(items) * 2\n"
    return Project(
        check="npm test",
        check_without_view="npm test",
        broken={cart: "exports.total = items => itmes.length\n"},
        harmless={"src/size.js": "exports.count = items => items.length\n", "tests/size.js": case("size", "count", 2)},
        renaming={cart: f"exports.amount = {body}", test: case("cart", "amount", 3)},
        calling={"src/tax.js": tax, "tests/tax.js": case("tax", "gross", 6)},
    )


@pytest.mark.parametrize("view", [True, False], ids=["view", "no-view"])
@pytest.mark.parametrize("make", [python_project, npm_project])
def test_the_broken_run_fails_the_good_ones_land_and_a_conflict_of_meaning_is_caught(
    host, packages, request, make, view
):
    project = make(host, packages)
    check = project.check if view else project.check_without_view
    if view:
        request.getfixturevalue("views")
        del host.env["AGY_FSM_NO_VIEW"]
    else:
        refused = host.call("Do the task.", *ISOLATED, "--verify", project.check)
        assert (refused["status"], host.launches) == ("INVALID_REQUEST", []), refused
        assert "cannot run in the copy" in refused["reason"]
        lay_out(host.workspace, {".worktreeinclude": "node_modules/\n"})
    before = everything_in(host.workspace)

    calls = []
    for gate, files in enumerate((project.broken, project.harmless, project.renaming, project.calling)):
        writes = [INIT, *(("write", *file) for file in files.items())]
        calls.append(host.hold(writes, *ISOLATED, "--verify", check, after=[("say", "Done."), RESULT], gate=gate))
    for gate in range(4):
        host.release(gate)
    broken, harmless, renaming, calling = replies = [call.reply() for call in calls]
    assert [reply["status"] for reply in replies] == ["VERIFY_FAILED", *["SUCCESS"] * 3], broken.handoff
    assert ("itmes" in broken.handoff, "in the copy" in broken["reason"]) == (True, True)
    assert [reply["check"] for reply in replies] == ["broken", "still-passing", "altered", "still-passing"]
    assert [reply["changed_files"] for reply in replies] == ["1", "2", "2", "2"]
    assert everything_in(host.workspace) == before

    for reply in (harmless, renaming):
        assert "apply" in reply["next"]
        assert "--verify" in reply["next"]
        assert host.call("apply", reply["run_id"], "--verify", project.check).verdict == ("APPLIED", 0)
    caches = ("__pycache__", ".pytest_cache")
    landed = everything_in(host.workspace, without=caches)
    assert host.call("apply", calling["run_id"], "--verify", project.check)["status"] == "VERIFY_FAILED"
    assert everything_in(host.workspace, without=caches) == landed
    assert all(
        (host.workspace / name).read_text() == text for name, text in (project.harmless | project.renaming).items()
    )
    assert host.call("prune", "--older-than", "1ms").code == 0
    subprocess.run(project.check, shell=True, cwd=host.workspace, env=host.env, check=True, capture_output=True)


@pytest.mark.usefixtures("views")
@pytest.mark.parametrize("view", [True, False], ids=["view", "no-view"])
def test_a_check_that_installs_the_project_judges_a_fix_rightly_and_leaves_the_users_venv_alone(host, packages, view):
    project = python_project(host, packages)
    fix = [("write", name, (host.workspace / name).read_text()) for name in project.broken]
    lay_out(host.workspace, project.broken)
    lay_out(host.workspace, {} if view else {".worktreeinclude": ".venv/\n"})
    before, steps = everything_in(host.workspace), [INIT, *fix, ("say", "Fixed."), RESULT]
    reinstall = f"{sys.executable} -m uv -q --no-cache --offline pip install --reinstall --no-index -f {packages} -e ."
    if view:
        del host.env["AGY_FSM_NO_VIEW"]
    reply = host.run(steps, *ISOLATED, "--verify", f"{reinstall} && pytest")
    assert (reply["check"], reply["changed_files"]) == ("fixed", "1"), reply.handoff
    assert everything_in(host.workspace) == before
