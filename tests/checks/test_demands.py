"""What reading a check tells an isolated run. Nothing here runs one."""

import json

import pytest

from agy_fsm.checks.demands import demands_of

from ..files import lay_out

FILES = {
    "package.json": json.dumps({"scripts": {"prebuild": "rimraf dist", "build": "tsc", "e2e": "./e2e.sh"}}),
    "e2e.sh": '#!/bin/bash\nOUT=reports\nrm -rf "$OUT"\ndocker run --rm -v "$(pwd)":/app tests\n',
    "Makefile": "OUT = build\nclean:\n\t$(RM) -r $(OUT)\ntest:\n\tdocker compose run tests\n",
    "compose.yaml": "services:\n  tests:\n    volumes:\n      - .:/app\n",
    "dev.txt": "-e .[test]\n",
    "plain.txt": "requests  # and/or more\n",
    "long.yml": "services:\n  tests:\n    volumes:\n      - type: bind\n        source: ./src\n",
    "db/compose.yaml": "services:\n  db:\n    build: .\n    env_file:\n      - .env\n    volumes:\n      - db:/db\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("project").resolve(), FILES)
    return folder


@pytest.mark.parametrize(
    ("command", "client"),
    [
        ("npm run e2e", "docker"),
        ("make test", "docker"),
        ("sudo docker run --volume=./src:/src tests", "docker"),
        ("podman run --mount type=bind,src=.,dst=/app tests", "podman"),
        ("cd db && docker-compose -f ../long.yml up", "docker-compose"),
        ("bazel test //...", "bazel"),
        ("bazel --batch test //...", ""),
        ("docker build -t tests:1 . && docker run -v cache:/cache -p 80:80 tests:1", ""),
        ("cd db; docker compose up -d && pytest", ""),
        ("echo docker run -v .:/app", ""),
        ("", ""),
    ],
)
def test_a_client_is_named_if_its_service_would_read_the_workspace(folder, command, client):
    assert demands_of(command, folder, {}).client == client


@pytest.mark.parametrize(
    ("command", "removed"),
    [
        ("rm -rf build/ ./out && cmake -B build", ["build", "out"]),
        ("cd db && rm -r ../dist", ["dist"]),
        ("npm run build", ["dist"]),
        ("npx rimraf dist", ["dist"]),
        ("bash e2e.sh", ["reports"]),
        ("make clean", ["build"]),
        ("./mvnw -q clean verify", ["target", "*/target"]),
        ("git clean -fdx", ["*"]),
        ("git clean -fd; cargo test", []),
    ],
)
def test_what_a_check_removes_is_known(folder, command, removed):
    assert demands_of(command, folder, {}).removed == tuple(str(folder / path) for path in removed)


@pytest.mark.parametrize(
    ("command", "active", "leaves"),
    [
        *((command, "/venv", True) for command in (
            "pip install -e . && pytest", "python -m pip -q install --editable='.[test]'", "uv pip install -e ./",
            "pip install -r dev.txt", "python setup.py develop", "poetry install", "uv sync --active", "npm link",
            "python -m venv .venv && pip install -e .", "/venv/bin/pip install .",
        )),
        ("pip install -e .", "", True),
        ("pip install -e .", "FOLDER/.venv", True),
        ("python -m venv .venv && pip install -e .", "FOLDER/.venv", False),
        *((command, "/venv", False) for command in (
            "uv run pytest", "pip install -r plain.txt", "python3 -m venv .venv && .venv/bin/pip install -e .",
            "python -m venv e && . e/bin/activate && pip install -e .", "uv pip install -p .venv -e .", "npm ci",
        )),
    ],
)  # fmt: skip
def test_an_installation_of_the_project_outside_its_folder_is_known(folder, command, active, leaves):
    env = {"VIRTUAL_ENV": active.replace("FOLDER", str(folder)), "PATH": "/nowhere"}
    places = demands_of(command, folder, env).installs_into

    assert any(not place.is_relative_to(folder) for place in places) == leaves
