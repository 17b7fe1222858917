"""The docs say what the product does."""

import os
import re
import subprocess
import sys

import pytest
from agy_fsm.records import diagram, handoff

from agy_fsm.machine.status import Status

from ..files import repository
from ..host import COMMAND, GOOD, INIT, ROOT
from ..needs import need, program
from ..tools import machine_page

pytestmark = pytest.mark.posix
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
REFERENCE = (ROOT / "docs/cli.md").read_text()


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def commands(page):
    """A command goes on over a backslash or a here-document."""
    return re.findall(r"(?ms)^[^\n]*<<'TASK'.*?^TASK$|^(?:[^\n]*\\\n)*[^\n]+", "".join(blocks(page, "sh")))


def run_as_written(host, command, **options):
    reply = host.call(command=["sh", "-ec", command], **options)
    assert reply.code == 0, f"{command}\n{reply.stdout}{reply.stderr}"
    host.env["RUN"] = reply.get("run_id") or host.env.get("RUN", "")


@pytest.fixture
def project(host):
    repository(host.workspace, {"src/app.py": "broken\n", "Makefile": "test:\n\tgrep fixed src/app.py\n"})
    host.env |= {"SKILL": str(ROOT), "WORKSPACE": str(host.workspace)}
    host.env["PATH"] = os.pathsep.join(
        [str(host.home / ".local/bin"), os.path.dirname(sys.executable), host.env["PATH"]]
    )


def act_as_asked(host, command):
    host.script([INIT, ("write", "src/app.py", "fixed\n"), *GOOD[1:]] if "accept-edits" in command else GOOD)


@pytest.mark.usefixtures("project")
def test_the_commands_of_the_skill(host):
    for command in commands("SKILL.md"):
        if "--workspace" in command:
            act_as_asked(host, command)
        run_as_written(host, command)

    assert len(host.launches) == 3
    assert (host.workspace / "src/app.py").read_text() == "broken\n"


@pytest.mark.usefixtures("project")
def test_the_powershell_command_of_the_skill(host):
    [command] = blocks("SKILL.md", "powershell")
    script = f"$SKILL = $env:SKILL; $WORKSPACE = $env:WORKSPACE; {command}"

    reply = host.call(
        script, command=[program("pwsh"), "-NoProfile", "-Command"], env={"POWERSHELL_TELEMETRY_OPTOUT": "1"}
    )

    assert reply["status"] == "SUCCESS"


@pytest.mark.usefixtures("project")
def test_the_commands_of_the_readme(host, clone):
    need(os.environ.get("AGY_FSM_TEST_ALL"), "AGY_FSM_TEST_ALL=1, since it downloads packages")
    del host.env["PYTHONPATH"], host.env["PYTHONSAFEPATH"]
    for settings in (".config/pip", ".pip", ".config/uv"):  # They say where packages come from.
        if os.path.exists(real := os.path.expanduser(f"~/{settings}")):
            (host.home / settings).parent.mkdir(exist_ok=True)
            (host.home / settings).symlink_to(real)

    for command in commands("README.md"):
        if command.startswith("agy-fsm "):
            if '"' in command[:9]:
                act_as_asked(host, command)
            run_as_written(host, command)
        elif command.split()[:2] != ["make", "test"]:  # That is what is running.
            run_as_written(host, command, cwd=clone)

    assert len(host.launches) >= 2


def test_the_skill_is_short_and_valid(tmp_path):
    (skill := tmp_path / "call-agy").mkdir()
    (skill / "SKILL.md").write_bytes(text := (ROOT / "SKILL.md").read_bytes())

    subprocess.run([os.path.join(os.path.dirname(sys.executable), "agentskills"), "validate", skill], check=True)
    assert text.count(b"\n") < 150


def test_the_page_of_the_machine_is_not_stale():
    assert machine_page.PAGE.read_text() == machine_page.page(), "run `make docs`"
    assert machine_page.PICTURE.read_text().endswith(machine_page.picture_stamp()), "run `make docs`"
    assert blocks("docs/state-machine.md", "mermaid") == [diagram.mermaid()]


def test_the_reference_has_every_option_status_and_warning(host):
    help_text = host.call("run", "--help", command=COMMAND, env={"COLUMNS": "200"}).stdout
    options = set(re.findall(r"--[a-z][a-z-]+", help_text)) - {"--help"}

    assert len(options) > 25
    assert [name for name in (*options, *Status, *handoff.WARNINGS) if name not in REFERENCE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
