"""The plugin in each real host: installed from a git URL, on a machine that has Python and none of our libraries."""

import json
import shutil
import subprocess

from agy_fsm.agy.sign_in import TERMS_NOTICE
from agy_fsm.mcp.stand_in import INSTALLING

from ..files import git, lay_out, repository
from ..host import ROOT
from ..project.conftest import NOT_IN_A_CLONE
from ..review.answers import answering, finding
from .git_server import url_of
from .rig import CI_TOOLS, FIX, in_each_host

WHEELS = CI_TOOLS / "plugin-wheels"
# How a user names the skill, and how the name of a command begins.
MENTIONS = {"claude": ("/agy:call-agy", "/agy:"), "codex": ("$agy:call-agy", "$agy:source-command-")}


def install_as_the_readme_says(rig):
    assert WHEELS.is_dir(), "run .ci/parts/plugin"
    lay_out(rig.home, {".config/pip/pip.conf": f"[global]\nno-index = true\nfind-links = {WHEELS}\n"})
    published = repository(shutil.copytree(ROOT, rig.folder / "agy-fsm.git", ignore=NOT_IN_A_CLONE), {})
    readme = (ROOT / "README.md").read_text().splitlines()
    commands = [line for line in readme if line.startswith(f"{rig.name} plugin ")]
    subprocess.run(["sh", "-ec", "\n".join(commands)], env=rig.env | {"URL": url_of(published)}, check=True)


@in_each_host
def test_a_branch_review_and_a_checked_fix_are_one_call_each(rig):
    install_as_the_readme_says(rig)
    app, where = rig.workspace / "src/app.py", {"workspace": str(rig.workspace)}
    git(rig.workspace, "branch", "base")
    app.write_text("broken on this branch\n")
    git(rig.workspace, "commit", "-qam", "Break it")
    rig.save_settings({})  # A personal sign-in, to which Google's terms apply.
    agent = rig.agent(from_plugin=True)
    skill, command = MENTIONS[rig.name]

    def first_call():
        while INSTALLING in (keys := (yield from agent.tool("review", base="base", **where)))["reason"]:
            pass
        return keys

    agent.accepts_forms = False
    assert agent.turn(first_call(), f"{skill} Review this branch.")["status"] == "INVALID_REQUEST"
    assert ([TERMS_NOTICE in form for form in agent.forms], rig.launches) == ([True], [])
    assert "Never acknowledge for them" in json.dumps(rig.model.requests[-1])

    agent.accepts_forms = True
    real = finding("src/app.py", 1, "broken on this branch")
    rig.script(answering(real))
    review = agent.turn(agent.tool("review", base="base", **where), f"{command}review --base base")
    assert (review["status"], review["findings"]) == ("SUCCESS", [real])
    assert "-broken\n+broken on this branch\n" in rig.launches[0]["prompt"]
    assert "Do not make a diff yourself" in json.dumps(rig.model.requests[-1])

    # This is a later session, whose server starts with its libraries in place.
    agent = rig.agent(from_plugin=True)
    rig.script(FIX)
    fix = agent.turn(agent.tool("delegate", task="Fix it.", verify="make test", **where), f"{command}delegate Fix it.")
    assert (fix["status"], fix["check"], app.read_text()) == ("SUCCESS", "fixed", "fixed\n")
    assert ["make test" in form for form in agent.forms] == [True]
    assert "agy has not seen this conversation" in json.dumps(rig.model.requests[-1])
