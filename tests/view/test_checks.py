"""Which checks are refused in a copy that has no view. Nothing here runs one."""

import json
import re
import shutil

import pytest

from agy_fsm.isolation.checks.places import Places, WrongCheck
from agy_fsm.isolation.checks.probe import rehearse
from agy_fsm.isolation.copy.redirection import Redirection

from ..files import lay_out

pytestmark = pytest.mark.posix
MAKEFILE = """VENV = .venv
PY := $(VENV)/bin/python
test: lint
\t@$(PY) -m pytest
lint:
\ttrue
bare:
\tpytest
fresh: env
\t$(PY) -m pytest
env:
\tpython3 -m venv $(VENV)
"""
SCRIPTS = {
    "test": "jest",
    "hello": "echo hello",
    "all": "npm run hello && npm test",
    "presafe": "npm ci",
    "safe": "jest",
}
TRACKED = {
    "src/app.py": "",
    "Makefile": MAKEFILE,
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "plain.js": "require('node:fs')",
    "needy.js": "import x from 'left-pad'",
    "check.sh": "#!/bin/sh\n# It's the check.\nset -e\n. .venv/bin/activate\npytest\n",
    "careful.sh": "if [ -d .venv ]; then\n. .venv/bin/activate\nfi\n[ -x build/app ] && build/app\n",
    "requirements.txt": "requests  # and/or more\n",
    "dev.txt": "-e .[test]\n",
}


def make_venv(folder, editable=None):
    programs = dict.fromkeys(("pytest", "pip", "ruff", "app"), f"#!{folder}/bin/python\n")
    programs |= {"python": "", "python3": "", "activate": f"VIRTUAL_ENV={folder}\n"}
    lay_out(folder, {"pyvenv.cfg": "", **{f"bin/{name}": text for name, text in programs.items()}})
    lay_out(folder / "lib/python3.11/site-packages", editable or {})
    for name in programs:
        (folder / "bin" / name).chmod(0o755)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    original = home / "app"
    lay_out(original, TRACKED | {"pinned.sh": f"cd {original} && true\n"})
    shutil.copytree(original, home / "copy")
    lay_out(original, dict.fromkeys(("node_modules/.bin/jest", "node_modules/left-pad/index.js", "build/app"), ""))
    make_venv(original / ".venv", {"app.pth": f"{original}/src\n"})
    make_venv(home / "editable", {"app.pth": f"import sys\n{original}/src\n"})
    make_venv(home / "hooked", {"__editable___app_finder.py": f"MAPPING = {{'app': '{original}/src/app'}}"})
    make_venv(home / "unrelated", {"other.pth": f"{original}-2/src\n"})
    make_venv(home / "system")
    shutil.copytree(home / "copy", home / "included")
    shutil.copytree(original / ".venv", home / "included/.venv")
    (home / "alias").symlink_to(original)
    return home


def refusal(home, command, active, copy="copy"):
    env = {"HOME": str(home), "PATH": f"{home}/system/bin"}
    if active:
        env |= {"VIRTUAL_ENV": str(home / active), "PATH": f"{home / active}/bin:{env['PATH']}"}
    moved = Redirection({str(home / "app"): home / copy})
    command = moved.command(command.replace("ORIGINAL", str(home / "app")))
    try:
        rehearse(command, Places(home / "app", home / copy), home / copy, moved.environment(env), env["PATH"])
    except WrongCheck as wrong:
        assert "apply --verify" in wrong.advice  # noqa: PT017
        return f"{wrong.reason} {wrong.advice}"
    return ""


INNER, LACKS, BACK, INSTALLS = "app/.venv", "cannot run in the copy", "would test the original", "would install"


@pytest.mark.parametrize(
    ("command", "active", "why"),
    [
        *((command, "", LACKS) for command in (
            "ORIGINAL/.venv/bin/pytest", "$PWD/.venv/bin/pytest -q", '"$(pwd)"/.venv/bin/python -m pytest',
            "cd ORIGINAL && .venv/bin/pytest", "cd src; ../.venv/bin/pytest", ". .venv/bin/activate && pytest",
            "bash -lc 'source .venv/bin/activate; pytest'", "CI=1 timeout 60 env A=b .venv/bin/pytest 2>&1 | tail",
            "make", "make -j2 test", "./check.sh", "sh check.sh", "build/app", "cd build && ctest", "poetry run pytest",
            "npm test", "npm t", "npm run all", "yarn test", "pnpm jest", "npx jest", "node needy.js", "node --test",
            "true && npm --prefix . test", "node_modules/.bin/jest", "node node_modules/.bin/jest",
        )),
        *((command, INNER, LACKS) for command in (
            "pytest", "python -m pytest", "make bare", "touch x; pytest", "pip install -e . && pytest",
        )),
        *((command, "", BACK) for command in (
            "cd ~/app && true", "cd $HOME/app; true", "ls ../app/src", "make -C ~/alias", "PYTHONPATH=~/app/src pytest",
            "pytest --rootdir=../alias", "sh pinned.sh", "~/editable/bin/pytest", ". ~/editable/bin/activate; pytest",
        )),
        *((command, active, BACK) for active in ("editable", "hooked") for command in (
            "pytest", "python -m pytest", "python3 -c 'import app'", "make bare", "app --check", "just test",
            "PYTHONPATH=tests pytest", "poetry run pytest",
        )),
        *((command, "unrelated", INSTALLS) for command in (
            "pip install -e . && pytest", "python -m pip -q install --editable='.[test]'", "pip install .",
            "uv pip install -e ./", "pip install -r dev.txt", "python setup.py develop", "poetry install",
            "uv sync --active", "python -m venv .venv && pip install -e .",
        )),
        ("pip install -e .", "", INSTALLS),
        ("npm link", "", "global link"),
    ],
)  # fmt: skip
def test_a_check_that_would_not_test_the_copy_is_refused(home, command, active, why):
    assert why in refusal(home, command, active)


@pytest.mark.parametrize(
    ("command", "active"),
    [
        *((command, active) for active in ("", INNER, "editable") for command in (
            "grep -q x src/app.py", "cd ORIGINAL && test -e src", "uv run pytest", "npm ci && npm test", "make fresh",
            "python3 -m venv .venv && .venv/bin/pip install -e . && .venv/bin/pytest", "make lint", "npm run hello",
            "python -m venv e && . e/bin/activate && pip install -e . && pytest", "npm run safe", "node plain.js",
            "cc -o build/app a.c && build/app", "./made-by-agy.sh", "sh careful.sh", "rm -rf build", "echo 'open",
            "cargo test",
        )),
        ("pytest", "unrelated"),
        ("pip install -r requirements.txt && pytest", "unrelated"),
        ("ruff check .", "editable"),
        ("PYTHONPATH=src pytest", "editable"),
        ("export PYTHONPATH=$PWD/src; make bare", "hooked"),
        ("poetry install && poetry run pytest", ""),
    ],
)  # fmt: skip
def test_a_check_that_can_test_the_copy_is_let_through(home, command, active):
    assert refusal(home, command, active) == ""


@pytest.mark.parametrize(
    "command", [".venv/bin/pytest", ".venv/bin/python -m pytest", "./check.sh", "uv run pytest", "make fresh"]
)
def test_a_venv_that_was_copied_still_leads_back(home, command):
    assert BACK in refusal(home, command, "", copy="included")


def test_a_python_that_only_the_active_venv_has_cannot_make_the_next(home):
    make_venv(home / INNER / "rare")
    (home / INNER / "rare/bin/python3").rename(home / INNER / "rare/bin/python3.9")
    assert LACKS in refusal(home, "python3.9 -m venv .venv && .venv/bin/pytest", f"{INNER}/rare")


@pytest.mark.parametrize("active", ["", INNER])
def test_the_check_that_is_advised_is_let_through(home, active):
    advised = re.search(r"`(test -d [^`]*)`", refusal(home, ".venv/bin/pytest", active))[1]
    assert refusal(home, advised, active) == ""


def test_the_advice_names_the_search_path_that_helps(home):
    assert "PYTHONPATH=src " in refusal(home, "pytest", "editable")
