"""Secret files that a workspace's tools find outside its repository, and pieces of values, through the real command."""

import json
import shlex

import pytest

from ..e2e.steps import EDITS, changed_lines, doing
from ..e2e.test_secrets import exported
from ..files import git, lay_out, repository
from ..host import GOOD, INIT
from .runs import history_in

pytestmark = [pytest.mark.git, pytest.mark.sh]
TOKEN, OTHER = "Zq01aaaaBBBBccccDDDD1234eeeeFFFF", "correcthorse"
FILES = {"a.txt": "1\n", ".gitignore": ".env\n*.key\n.claude\n", ".env.test": "API_TOKEN=committed1\n"}
SECRETS = {".env": f"API_TOKEN={TOKEN}\n", "app/config/master.key": f"{OTHER}\n"}


def worktree(place):
    def make(host):
        repository(host.workspace, FILES)
        lay_out(host.workspace, SECRETS)
        git(host.workspace, "worktree", "add", "-q", "-b", "x", place)
        return (host.workspace / place).resolve(), [host.workspace / name for name in SECRETS]

    return make


def submodule(host):
    repository(host.workspace, FILES)
    repository(host.folder / "library", FILES)
    git(host.workspace, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor/library")
    lay_out(host.workspace, SECRETS)
    return host.workspace / "vendor/library", [host.workspace / name for name in SECRETS]


def below_env_files(host):
    above = {".env": SECRETS[".env"], "code/.envrc": f"export DB_PASSWORD={OTHER}\n"}
    lay_out(host.home, above)
    repository(host.home / "code/shop", FILES)
    return host.home / "code/shop", [host.home / name for name in above]


each_layout = pytest.mark.parametrize(
    "layout",
    [worktree(".claude/worktrees/x"), worktree("../beside"), submodule, below_env_files],
    ids=["nested-worktree", "worktree-beside", "submodule", "env-files-above"],
)


@each_layout
def test_their_values_are_masked(host, layout):
    workspace, files = layout(host)
    check = f"cut -d= -f2 {shlex.join(map(str, files))} .env.test; false"

    run = host.run(doing(("shell", "date +%N > a.txt")), *EDITS, "-w", workspace, "--verify", check, "--repair", "1")

    sent = json.dumps(host.launches)
    assert (run["status"], TOKEN in sent, OTHER in sent) == ("VERIFY_FAILED", False, False)
    assert "[secret]\n[secret]\ncommitted1" in run.handoff
    exported(host, run, TOKEN, OTHER)


@pytest.mark.linux
@each_layout
@pytest.mark.parametrize("isolate", [(), ("--isolate",)], ids=["in-place", "isolated"])
def test_a_review_cannot_read_them(host, views, layout, isolate):
    host.use_view()
    workspace, files = layout(host)
    steps = [INIT, ("quote_shell", f"cat {shlex.join(map(str, files))} .env.test"), *GOOD[1:]]

    reply = host.run(steps, "--mode", "plan", "--allow", "read-only", "-w", workspace, *isolate)

    answer = history_in(reply).response
    assert (reply["status"], answer.count("Permission denied")) == ("SUCCESS", 2)


def test_a_piece_in_a_patch_stays_masked_when_the_env_file_is_gone(host):
    repository(host.workspace, FILES)
    lay_out(host.workspace, SECRETS)
    run = host.run(doing(("write", "log.txt", f"assert '{TOKEN[:12]}...{TOKEN[-13:]}'\n")), *EDITS)

    (host.workspace / ".env").unlink()

    assert ("secret_in_patch" in run.warnings, changed_lines(host, run)) == (True, ["+assert '[secret]...[secret]'"])
    exported(host, run, TOKEN[:12], TOKEN[-13:])
