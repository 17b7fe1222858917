"""The docs say what the product does."""

import os
import re
import shlex
import sys
from dataclasses import fields, replace

import pytest
from typer.main import get_command

from agy_fsm import api
from agy_fsm.api.commands.status import Standing
from agy_fsm.cli import app
from agy_fsm.machine.facts import Report, Review, ReviewFinding
from agy_fsm.machine.status import Status
from agy_fsm.report.diagram import run_drawing
from agy_fsm.report.drawing import mermaid
from agy_fsm.store.folders import RunFolder

from ..files import repository
from ..host import GOOD, INIT, ROOT
from ..needs import need
from ..review.answers import answering
from ..tools import job_machine_page, machine_page, reference_page, walkthrough_page

pytestmark = pytest.mark.posix
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
FIX = [INIT, ("write", "src/app.py", "fixed\n"), *GOOD[1:]]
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
    host.script(FIX if " delegate " in command else answering() if " review" in command else GOOD)


@pytest.mark.usefixtures("project")
def test_the_commands_of_the_readme(host, clone):
    need(os.environ.get("AGY_FSM_TEST_ALL"), "AGY_FSM_TEST_ALL=1, since it downloads packages")
    del host.env["PYTHONPATH"], host.env["PYTHONSAFEPATH"]
    for settings in (".config/pip", ".pip", ".config/uv"):  # They say where packages come from.
        if os.path.exists(real := os.path.expanduser(f"~/{settings}")):
            (host.home / settings).parent.mkdir(exist_ok=True)
            (host.home / settings).symlink_to(real)

    (host.workspace / "src/app.py").write_text("still broken\n")

    for command in commands("README.md"):
        if command.startswith("agy-fsm "):
            act_as_asked(host, command)
            run_as_written(host, command)
        elif not command.startswith(
            ("make test", "claude ", "codex ")
        ):  # This is the first; tests/hosts has the others.
            run_as_written(host, command, cwd=clone)

    assert len(host.launches) == 2
    assert (host.workspace / "src/app.py").read_text() == "still broken\n"
    assert (host.folder / "evidence/report.html").exists()


@pytest.mark.usefixtures("project")
def test_the_commands_that_a_host_reads_on_demand(host):
    host.script(GOOD, FIX)
    seen, run = [], ""
    for command in commands("docs/delegating.md"):
        reply = host.call(*shlex.split(command.replace("RUN", run))[1:])
        run = reply.get("run_id", run)
        seen.append((reply["status"], (host.workspace / "src/app.py").read_text() == "fixed\n"))

    assert seen == [("SUCCESS", False), ("RUNNING", False), ("SUCCESS", False), ("APPLIED", True), ("UNDONE", False)]


@pytest.mark.usefixtures("project")
def test_the_page_on_the_api(host):
    host.script(FIX)
    [program] = blocks("docs/api.md", "python")

    printed = host.call(command=[sys.executable, "-c", program]).stdout

    assert printed.startswith("SUCCESS fixed\n")
    assert "-broken\n+fixed\n" in printed
    table = (ROOT / "docs/api.md").read_text().partition("## Functions")[2].partition("`run` is")[0]
    functions = {name for names in api._MODULES.values() for name in names if name.islower()}
    assert set(re.findall(r"`(\w+)\(", table)) == functions


def test_the_walk_through_has_the_real_output(host):
    page = walkthrough_page.PAGE.read_text()

    assert walkthrough_page.refreshed(page, host) == page, "run `make docs`"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Docs")[2]

    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in table] == []


def test_the_pages_of_the_machines_are_not_stale():
    for tool in (machine_page, job_machine_page):
        assert tool.PAGE.read_text() == tool.page(), "run `make docs`"
        assert tool.PICTURE.read_text().endswith(machine_page.picture_stamp(tool.DRAWING)), "run `make docs`"
    assert blocks("docs/state-machine.md", "mermaid") == [mermaid(run_drawing(stages=True))]


def test_the_tables_of_the_reference_are_not_stale():
    assert reference_page.refreshed(REFERENCE) == REFERENCE, "run `make docs`"


def test_the_reference_has_every_command_with_its_own_options():
    rows = re.findall(r"(?m)^\| (`.*?) \| ", REFERENCE.partition("## Commands")[2].partition("\n## ")[0])
    commands = get_command(app.build()).commands
    commands["skill install"] = commands.pop("skill").commands["install"]

    for name, command in commands.items():
        [row] = [row for row in rows if f"`{name} " in row or f"`{name}`" in row]
        named = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", row))
        own = [set(p.opts) for p in command.params if p.opts[0].startswith("-") and p.opts != ["--json"]]
        if name not in ("review", "delegate", "run", "resume"):
            assert [flags for flags in own if not flags & named] == [], name
            assert named <= {flag for flags in own for flag in flags}, name


def test_the_reference_has_every_key_of_a_run():
    many = (ReviewFinding("low", "title", "file", 1, "quote", "explanation"),) * 1000
    particular = {"warnings": ("a",), "call": None, "review": Review("summary", many, many)}
    report = Report(**{field.name: field.default or 1 for field in fields(Report)} | particular)
    standing = Standing(RunFolder(ROOT), "run", Status.SUCCESS, replace(report, next="Go."), 1, "digest", tool="tool")

    assert [key for key in standing.reply(with_progress=True).keys if f"`{key}`" not in REFERENCE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
    for file, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    if page.parent.name == "docs":  # The installed skill has these pages, and nothing around them.
        assert [target for target in targets if target.startswith("..")] == []
