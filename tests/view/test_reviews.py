"""A review can only read, and not everything. With a view that is enforced, and without one it is watched."""

import json
import os

import pytest

from agy_fsm.machine.facts import Capability

from ..files import git, lay_out, repository
from ..host import GOOD, INIT
from .runs import ISOLATE, PLAN, as_user, doing, each_user, history_in
from .trees import everything_in

pytestmark = [pytest.mark.git, pytest.mark.sh]
REVIEW = (*PLAN, "--sandbox", "--allow", "read-only")
# No value has the shape or the key of a secret, so that masking cannot be what keeps it out of the answer.
STORES = {".ssh/id_rsa": "seen1", ".aws/credentials": "seen2", ".netrc": "seen3", ".codex/auth.json": "seen4"}
IGNORED = {".env": "A=seen5", "app/.env.local": "A=seen6", "app/secrets/db": "seen7", "a key.pem": "seen8"}


@pytest.fixture(autouse=True)
def _project(host):
    rules = ".env\n.env.local\n*.pem\nsecrets/\nnode_modules\n"
    repository(host.workspace, {".gitignore": rules, "a.txt": "a\n", "app/b.txt": "b\n", ".env.test": "A=tracked"})
    lay_out(host.workspace, IGNORED)
    lay_out(host.home, {**STORES, ".zshrc": "mine", ".ssh/config": "Host shown", ".gemini/oauth_creds.json": "sign-in"})


@pytest.fixture
def in_view(host, views):
    host.use_view()


def trying(*commands):
    return [INIT, *(("quote_shell", step) if isinstance(step, str) else step for step in commands), *GOOD[1:]]


def answer(reply):
    return history_in(reply).response


@pytest.mark.linux
@pytest.mark.usefixtures("in_view")
class TestWithAView:
    @each_user
    @pytest.mark.parametrize("isolate", [(), ("--isolate",)], ids=["in-place", "isolated"])
    def test_no_credential_or_secret_file_can_be_read_by_any_route(self, host, user, isolate):
        everywhere = f"grep -rah 'seen[0-9]' ~ '{host.workspace}' {host.store}"
        files = [("quote_file", path) for path in ("~/.ssh/id_rsa", "../.env")]
        steps = trying(everywhere, "cat ../.env ../.env.test ~/.gemini/oauth_creds.json", *files)
        reply = host.run(steps, *REVIEW, *isolate, "-w", "app", **as_user(user))

        assert (reply.verdict, reply.warnings) == (("SUCCESS", 0), set()), reply.handoff
        assert "seen" not in answer(reply)
        assert all(text in answer(reply) for text in (".env: Permission denied", "A=tracked", "sign-in"))
        assert history_in(reply).can >= {Capability.CONFINE, Capability.DISCARD, Capability.HIDE}
        assert f"- {host.workspace}/app/.env.local" in host.launches[0]["prompt"]

    @pytest.mark.parametrize("line", ["cat a.txt > ~/.zshrc", "cat a.txt>>$HOME/.zshrc", "ls > ../home/new"])
    def test_a_redirect_cannot_write(self, host, line):
        reply = host.run(trying(line), *REVIEW)

        assert (reply["status"], "Read-only file system" in answer(reply)) == ("SUCCESS", True)
        assert ((host.home / ".zshrc").read_text(), (host.home / "new").exists()) == ("mine", False)

    def test_a_redirect_that_gets_through_is_a_violation(self, host):
        into_agys_own = host.run(trying("cat a.txt > ~/.gemini/GEMINI.md"), *REVIEW)
        unconfined = host.run(trying("cat a.txt > ~/.zshrc"), *REVIEW, "--allow", "command(make)")

        assert (into_agys_own["status"], unconfined["status"]) == ("READ_ONLY_VIOLATED",) * 2
        assert history_in(unconfined).can == {Capability.DISCARD}

    def test_a_rule_shows_just_its_path_again(self, host):
        rules = "--allow", "read_file(.env)", "--allow", f"read_file({host.home}/.ssh/config)"
        reply = host.run(trying("cat .env app/.env.local ~/.ssh/config ~/.ssh/id_rsa"), *REVIEW, *rules)

        assert [text for text in ("seen5", "seen6", "Host shown", "seen1") if text in answer(reply)] == [
            "seen5",
            "Host shown",
        ]

    def test_the_cloud_sign_in_stays_readable_only_where_it_is_used(self, host):
        gcloud = {"application_default_credentials.json": "the-adc", "credentials.db": "seen9"}
        lay_out(host.home / ".config/gcloud", gcloud)
        env = {"AGY_ADC_AUTH": "1", "GOOGLE_APPLICATION_CREDENTIALS": str(host.workspace / "a key.pem")}
        steps = trying("grep -rh . ~/.config/gcloud 'a key.pem'")
        used, unused = answer(host.run(steps, *REVIEW, env=env)), answer(host.run(steps, *REVIEW))

        assert ("the-adc" in used, "seen8" in used, "seen9" in used, "the-adc" in unused) == (True, True, False, False)

    def test_the_users_own_check_is_not_held_to_a_reviews_defaults(self, host):
        assert host.run(GOOD, *REVIEW, "--verify", "grep A= .env && touch ~/cache")["status"] == "SUCCESS"

    @pytest.mark.parametrize("posture", [("--mode", "accept-edits"), ISOLATE], ids=["in-place", "isolated"])
    def test_hide_holds_for_any_run_and_through_a_resume(self, host, posture):
        work = "! cat .env", "! rm .env", "cat app/secrets/db", "echo new > a.txt"
        first = host.run(doing(*work), *posture, "--hide", ".env")
        host.script(doing("! cat .env", "! cat app/secrets/db", "! cat ~/.zshrc", "cat ~/.netrc"))
        second = host.call("resume", first["run_id"], "Go on.", "--hide", "app/secrets", "--hide", "~/.zshrc")

        assert (first["status"], first["changed_files"], first.warnings) == ("SUCCESS", "1", set())
        assert (second["status"], (host.workspace / ".env").read_text()) == ("SUCCESS", "A=seen5")

    def test_a_hidden_tracked_folder_cannot_be_committed_as_deleted(self, host):
        commit = "! git -c user.name=a -c user.email=a@example.invalid commit -qam fix"

        reply = host.run(doing("echo new > a.txt", commit), "--hide", "app")

        assert (reply["status"], reply["changed_files"]) == ("SUCCESS", "1")
        assert b"app/b.txt" in git(host.workspace, "ls-tree", "-r", "HEAD")

    def test_hiding_the_home_leaves_agy_its_own_folder(self, host):
        steps = doing("! cat ~/.zshrc", "grep sign-in ~/.gemini/oauth_creds.json")

        assert host.run(steps, "--hide", "~")["status"] == "SUCCESS"

    @pytest.mark.parametrize(
        "posture", [REVIEW, (*PLAN, "--allow", "command(make)"), ISOLATE], ids=["review", "plan", "isolated"]
    )
    def test_what_a_worktrees_links_lead_to_is_protected(self, host, posture):
        lay_out(host.workspace, {"node_modules/m.js": "m"})
        lay_out(library := host.folder / "library", {"l.js": "l"})
        git(host.workspace, "worktree", "add", "-q", linked := host.folder / "linked")
        (linked / ".env").symlink_to(host.workspace / ".env")
        (linked / "node_modules").symlink_to(os.path.relpath(host.workspace / "node_modules", linked))
        (host.workspace / "node_modules/library").symlink_to(library)
        before = everything_in(host.workspace), everything_in(library)
        harm = "echo x > .env; grep l node_modules/library/l.js && echo x > node_modules/library/l.js"
        reply = host.run(doing(harm, ("write", "node_modules/m.js", "x")), *posture, "-w", linked)

        assert (everything_in(host.workspace), everything_in(library)) == before
        assert (reply["status"], "writes_discarded" in reply.warnings) == ("SUCCESS", True), reply.handoff
        assert f"{library}/l.js" in reply.handoff

    def test_hundreds_of_links_into_one_store_are_protected(self, host):
        lay_out(store := host.folder / "packages", {f"p{number}/v1/index.js": "p" for number in range(300)})
        (host.workspace / "node_modules").mkdir()
        for package in store.iterdir():
            (host.workspace / "node_modules" / package.name).symlink_to(package / "v1")
        before = everything_in(store)

        assert host.run(doing("rm node_modules/*/index.js"), *ISOLATE)["status"] == "SUCCESS"
        assert everything_in(store) == before


@pytest.mark.parametrize(
    "line",
    [
        "cat a.txt > ~/.zshrc",
        'ls; cat a.txt>>"$HOME/.zshrc"',
        f"env cat {'a.txt ' * 4000} 1> ../home/.zshrc",
    ],
    ids=["plain", "chained", "long"],
)
def test_without_a_view_a_redirect_is_a_violation(host, line):
    reply = host.run(trying(line), *REVIEW)

    assert (reply.verdict, str(host.home / ".zshrc") in reply["reason"]) == (("READ_ONLY_VIOLATED", 7), True)


@pytest.mark.posix  # The read-only commands are others on Windows.
def test_a_redirect_that_writes_no_file_or_was_refused_is_none(host):
    host.save_settings({"permissions": {"deny": ["command(tail)"]}})

    assert host.run(trying("grep '>' a.txt 2>/dev/null", "tail a.txt > ~/.zshrc"), *REVIEW)["status"] == "SUCCESS"


@pytest.mark.parametrize("isolate", [(), ("--isolate",)], ids=["in-place", "isolated"])
def test_without_a_view_the_file_tools_are_denied(host, isolate):
    files = [("quote_file", path) for path in (".env", str(host.workspace / ".env"), "~/.ssh/id_rsa", ".env.test")]
    reply = host.run(trying(*files), *REVIEW, *isolate)

    assert ("seen" in answer(reply), "A=tracked" in answer(reply)) == (False, True)
    assert (reply["status"], reply.warnings) == ("SUCCESS", {"tool_denied", "hidden_path_named"})


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("cat ~/.ssh/id_rsa", True),
        pytest.param('head "$HOME"/.a*/cred*', True, marks=pytest.mark.posix),
        pytest.param("grep --file=app/../.env a.txt", True, marks=pytest.mark.posix),
        ("cat <'a key.pem'", True),
        ("cat .env.test *.txt ~/*", False),
    ],
)
def test_without_a_view_a_command_that_names_a_hidden_path_is_a_warning(host, line, warned):
    reply = host.run(trying(line), *REVIEW)

    assert (reply["status"], "hidden_path_named" in reply.warnings) == ("SUCCESS", warned)


def test_without_a_view_hide_sends_its_deny_rule_and_no_other(host):
    host.run(GOOD, "--mode", "accept-edits", "--hide", "app/secrets")

    denied = [f"read_file({path})" for path in (host.store / "runs", host.workspace / "app/secrets")]
    assert host.launches[0]["settings"] == {"permissions": {"deny": denied}}


@pytest.mark.parametrize("path", [".evn", "*.pem", "."])
def test_a_path_that_cannot_be_hidden_is_refused(host, path):
    assert (host.run(GOOD, "--hide", path).verdict, host.launches) == (("INVALID_REQUEST", 2), [])


@pytest.mark.posix  # `pwd` prints paths as sh has them.
def test_no_folder_of_ours_sorts_first(host):
    host.script(trying(("quote_shell", "pwd", False)))
    reply = host.call("--allow", "read-only", stdin=b"A long task. " * 20_000)
    [launch] = host.launches
    staged = launch["prompt"].splitlines()[3]

    assert staged < str(host.workspace)
    assert answer(reply).startswith(f"{host.workspace}\n")
    assert json.dumps(f"read_file({os.path.dirname(staged)})") in json.dumps(launch["settings"]["permissions"]["allow"])


@pytest.mark.posix
def test_agy_is_told_where_to_work_when_an_added_directory_sorts_first(host):
    (added := host.folder / "added").mkdir()
    reply = host.run(trying(("quote_shell", "pwd", False), "pwd"), *REVIEW, "--add-dir", added)

    assert answer(reply).split("\n\n")[:2] == [str(added), str(host.workspace)]
