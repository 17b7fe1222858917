"""A secret that we know is in nothing that we print, export or send to agy, and it hides nothing else."""

import hashlib
import json
import os
import sys
from pathlib import Path

import pytest

from ..files import lay_out, repository
from ..host import GOOD, INIT, RESULT
from ..project.releases import FIRST, SECOND, calling
from .steps import EDITS, abandon, blocked_after, changed_lines, doing, resume

pytestmark = [pytest.mark.git, pytest.mark.sh]
WORD, ODD = "correcthorse", "Tr0ub$dor&3xy"
ENV = f"AWS_REGION=us-east-1\nDB_PASSWORD={WORD}\nexport API_TOKEN='{ODD}'\nPOSTGRES_PASSWORD=postgres\n"
CODE = f'connect("{WORD}", "{ODD}")'
HARD_CODING, MASKED = ("write", "db.py", f"import db\n{CODE}\n"), ["+import db", '+connect("[secret]", "[secret]")']
# Prints the env file without the names that would give its values away.
SHOW_AND_FAIL = "cut -d= -f2 .env; false"


@pytest.fixture(autouse=True)
def project(host):
    repository(host.workspace, {"a.txt": "1\n", "deploy.sh": "set -e\n", ".gitignore": ".env*\nprivate/\n*.json\n"})
    lay_out(host.workspace, {".env": ENV})
    return host.workspace


def holders(folder, *secrets):
    files = (file for file in folder.rglob("*") if file.is_file())
    wanted = [secret.encode() for secret in secrets or (WORD, ODD, ODD.replace("&", "&amp;"))]
    return sorted(file.name for file in files if any(secret in file.read_bytes() for secret in wanted))


def assert_clean(*replies):
    for reply in replies:
        assert not [secret for secret in (WORD, ODD) if secret in reply.stdout + reply.stderr]


def exported(host, run, *secrets):
    """An export that holds no secret and passes its audit."""
    reply = host.call("export", run["run_id"], "-o", folder := host.folder / f"export-{os.urandom(2).hex()}")
    assert (reply["status"], holders(folder, *secrets)) == ("EXPORTED", [])
    assert host.call("audit", folder, "--sha256", reply["statement_sha256"]).code == 0
    return folder


def masked_in(folder):
    listed = json.loads((folder / "statement.json").read_text())["predicate"].get("masked", [])
    return {file["name"]: file["masks"] for file in listed}


def test_what_agy_a_command_or_a_check_shows_is_masked_everywhere(host):
    lay_out(host.folder, {"log": f"login with {WORD} failed\n"})
    host.script(
        [INIT, ("shell", f"echo {WORD}; date +%N > a.txt"), ("delta", "It is corre"), ("delta", "cthorse."), RESULT]
    )
    options = ("--verify", f"echo '{ODD}'; {SHOW_AND_FAIL}", "--repair", "1", "--attach", host.folder / "log")

    run = host.call(f"Stop using {WORD}.", *EDITS, *options)

    assert (run["status"], run["repairs"]) == ("VERIFY_FAILED", "1")
    assert "It is [secret]." in run.handoff
    assert "us-east-1\n[secret]\n'[secret]'\npostgres" in Path(run["receipt_path"]).with_name("repair-1.md").read_text()
    assert_clean(run, *(host.call(verb, run["run_id"], "--json") for verb in ("status", "audit", "diff")))
    assert holders(host.store) == []
    assert "Stop using [secret]." in json.dumps(host.launches[0])
    assert WORD not in json.dumps(host.launches)
    assert masked_in(exported(host, run)) == {}


def test_structured_output_is_masked(host):
    result = ("result", {"structured_output": {"found": ODD}, "response": json.dumps({"found": ODD})})
    run = host.run([INIT, result], "--json-schema", '{"type": "object"}')

    assert json.loads(Path(run["structured_output_path"]).read_text()) == {"found": "[secret]"}


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_a_hard_coded_value_is_masked_with_a_warning_and_applied_exactly(host, project, isolate):
    run = host.run(doing(HARD_CODING), *EDITS, *isolate)

    assert ("secret_in_patch" in run.warnings, changed_lines(host, run)) == (True, MASKED)
    assert "do not apply this text" in host.call("diff", run["run_id"]).stderr
    assert CODE in Path(run["patch_path"]).read_text()
    assert host.call("apply", run["run_id"])["status"] == "APPLIED"
    assert CODE in (project / "db.py").read_text()
    folder = exported(host, run)
    assert masked_in(folder) == {"run-1/changes.patch": 2}
    assert "masked in 2 places" in (folder / "report.html").read_text()
    assert host.call("audit", folder, "--sha256", run["receipt_sha256"]).code == 0
    # A guess could be tried against any of these.
    patch, data = Path(run["patch_path"]).read_bytes(), (project / "db.py").read_bytes()
    blob = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()[:7]
    assert holders(folder, blob, *(hashlib.sha256(each).hexdigest() for each in (patch, data))) == []


@pytest.mark.parametrize("tampered", ["changes.patch", "masked.patch"])
def test_either_form_of_the_patch_is_vouched_for(host, tampered):
    run = host.run(doing(HARD_CODING), *EDITS)

    Path(run["patch_path"]).with_name(tampered).write_text("")

    assert (host.call("audit", run["run_id"]).code, "altered" in host.call("diff", run["run_id"]).stderr) == (1, True)


def test_a_value_stays_masked_when_its_file_and_the_job_are_gone(host, project):
    first = host.run(blocked_after(HARD_CODING, ("write", f"{WORD}.txt", "x\n")), *EDITS, "--isolate")
    (project / ".env").unlink()
    run = resume(host, first, doing(("write", "a.txt", f"{ODD}\n")), *EDITS)
    forms = [(), ("--turn",), ("--stat",), ("--json",)]

    assert changed_lines(host, run, "db.py") == MASKED
    assert_clean(first, run, *(host.call("diff", run["run_id"], *form) for form in forms))
    assert_clean(host.call("apply", run["run_id"]), host.call("undo", run["run_id"]), host.call("audit", run["run_id"]))
    assert host.call("discard", run["run_id"])["status"] == "DISCARDED"
    assert_clean(*(host.call("diff", run["run_id"], *form) for form in forms))
    assert MASKED[1] in changed_lines(host, run)
    exported(host, run)
    assert set(holders(host.store, ODD)) == {"changes.patch"}


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_an_abandoned_run_knows_what_was_secret_when_it_began(host, project, isolate):
    call = host.hold([INIT, HARD_CODING], *EDITS, *isolate)
    call.until_recorded('"wrote"')
    run = abandon(host, call)
    (project / ".env").write_text("DB_PASSWORD=another-one\n")

    assert changed_lines(host, run, "db.py") == changed_lines(host, run) == MASKED
    exported(host, run)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("api/.env.local", f"\ufeffDB_PASSWORD={WORD}\r\n".encode()),
        ("private/deep/prod.env", f'bad line"\ndb.password = "{WORD}" # rotated\nDB_PASSWORD=newer-one\n'.encode()),
        (".env", f"DATABASE_URL=postgres://app:{WORD}@db/main\n".encode()),
        (".env", f"SECRET={WORD}\r\n".encode("utf-16")),
        (".env", f'SECRET="{WORD}\nA=1\n'.encode()),
        ("credentials.json", json.dumps({"user": "a", "clientSecret": WORD}).encode()),
    ],
)
def test_a_secret_file_is_read_as_users_save_it(host, project, path, content):
    lay_out(project, {".env": "", path: content})

    assert host.run([INIT, ("say", f"It is {WORD}."), RESULT], "--json")["response"] == "It is [secret]."


@pytest.mark.parametrize(("link", "target"), [("api/.env", "shared/.env"), ("config", "shared")])
@pytest.mark.links
def test_an_env_file_behind_a_link_or_above_the_workspace_counts(host, project, link, target):
    lay_out(host.folder, {"shared/.env": "TOKEN=behind-a-link\n"})
    lay_out(project, {"api/a": ""})
    (project / link).symlink_to(host.folder / target)
    os.mkfifo(project / ".env.fifo")

    run = host.run([INIT, ("say", f"behind-a-link {WORD}"), RESULT], "--json", "--workspace", project / "api")

    assert run["response"] == "[secret] [secret]"


def test_an_env_file_that_agy_makes_and_deletes_counts(host):
    making = ("write", "private/.env", "TOKEN=made-on-the-way\n")
    steps = [("write", "a.txt", "made-on-the-way\n"), ("shell", "rm -r private .env")]
    call = host.hold([INIT, making], *EDITS, after=[*steps, ("say", f"made-on-the-way {WORD}"), RESULT])
    call.until_recorded('"wrote"')  # A model takes longer over a step than the simulator.
    host.release()

    run = host.call("wait", call.reply()["run_id"], "--json")

    assert (run["response"], changed_lines(host, run)) == ("[secret] [secret]", ["-1", "+[secret]"])


def test_a_value_that_becomes_a_secret_after_the_job_is_masked_in_its_export(host, project):
    (project / ".env").unlink()
    first = host.run(blocked_after(HARD_CODING, ("say", WORD)), *EDITS, "--isolate")
    run = resume(host, first, GOOD, *EDITS)
    host.call("apply", run["run_id"], "--verify", f"echo {WORD}")
    lay_out(project, {".env": ENV})

    assert changed_lines(host, run) == MASKED
    folder = exported(host, run)
    assert {"run-1/receipt.md", "run-2/changes.patch", "journal.md"} <= masked_in(folder).keys()
    assert holders(folder, hashlib.sha256((project / "db.py").read_bytes()).hexdigest()) == []


def test_every_changed_line_is_shown(host):
    lines = ["AWS_REGION=us-east-1", "aws s3 rm --recursive s3://postgres", 'TOKEN="$(curl x)"; KEY=abcdefgh;rm -r a']
    script = "".join(f"{line}\n" for line in lines)

    run = host.run(doing(("write", "deploy.sh", f"set -e\n{script}")), *EDITS)

    assert (run.warnings, changed_lines(host, run)) == (set(), [f"+{line}" for line in lines])
    assert host.call("diff", run["run_id"]).raw == Path(run["patch_path"]).read_bytes()


def test_only_a_copy_of_a_secret_file_is_withheld(host):
    copying = "cp .env copy; cp .env script; echo 'rm -r a' >> script; echo 'rm -r b' | tee .env.new > own"

    run = host.run(doing(("shell", copying)), *EDITS)

    diff = host.call("diff", run["run_id"])
    assert {"+rm -r a", "+rm -r b", "+DB_PASSWORD=[secret]"} <= set(diff.stdout.splitlines())
    assert "copy was added, but is not in the patch, being taken for a copy of a secret file." in diff.stderr
    assert "secret_in_patch" in run.warnings
    exported(host, run)


@pytest.mark.parametrize("first", ["mv .env config", "echo > .gitignore", "git add -f .env"])
def test_a_secret_stays_one_when_its_file_is_no_longer_ignored(host, first):
    earlier = host.run(doing(("shell", first)), *EDITS)

    run = resume(host, earlier, doing(HARD_CODING), *EDITS)

    assert changed_lines(host, run) == MASKED


def test_a_copy_that_is_then_overwritten_is_shown(host):
    first = host.run(blocked_after(("shell", "cp .env copy")), *EDITS)

    assert changed_lines(host, resume(host, first, doing(("write", "copy", "rm -r a\n")), *EDITS)) == ["+rm -r a"]


@pytest.mark.parametrize("change", ["cp .env copy; echo N={} >> copy", "sed -n '{}s/.*=//p' .env | tr -d \\' > a.txt"])
def test_a_repair_sees_a_change_that_the_patch_does_not_show(host, change):
    host.script(*(doing(("shell", change.format(number))) for number in (2, 3, 2, 2)))

    run = host.call("Do the task.", *EDITS, "--verify", "false", "--repair", "3")

    assert (run["repairs"], "changed nothing" in run["reason"]) == ("3", True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_binary_file_with_a_secret_has_no_content_in_the_patch(host, project, encoding):
    lay_out(host.folder, {"bad": f"\0{WORD}".encode(encoding), "good": b"\0picture"})
    run = host.run(doing(("shell", f"cp '{host.folder}/bad' '{host.folder}/good' .")), *EDITS)

    bad, good = host.call("diff", run["run_id"]).stdout.split("diff --git ")[1:]

    assert (bad.endswith("GIT binary patch [secret]\n"), "literal 8" in good) == (True, True)
    assert (exported(host, run) / "run-1/changes.patch").read_text().endswith(f"{bad}diff --git {good}")


def test_a_key_is_masked_line_by_line_and_where_git_cuts_it_off(host, project):
    key, long = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7", "q7" * 60
    repository(project, {"old.py": f"connect_with = '{long}'\n" + "  a\n" * 9, ".gitignore": ".env\n"})
    lay_out(project, {".env": f"TOKEN={long}\n"})
    pem = f"-----BEGIN PRIVATE KEY-----\n{key}\nrm -r a\n-----END PRIVATE KEY-----\n"

    run = host.run(doing(("write", "k", pem), ("shell", "echo b >> old.py")), *EDITS)

    patch = host.call("diff", run["run_id"]).stdout
    assert ("\n+[secret]\n+rm -r a\n" in patch, "@@ connect_with = '[secret]\n" in patch) == (True, True)


def test_the_check_of_apply_is_masked_in_the_reply_and_the_journal(host):
    run = host.run(doing(("write", "a.txt", "2\n")), *EDITS, "--isolate")

    applied = host.call("apply", run["run_id"], "--verify", f"echo {WORD}; {SHOW_AND_FAIL}")

    assert (applied["status"], "[secret]" in applied.stdout) == ("VERIFY_FAILED", True)
    assert_clean(applied)
    assert "journal.md" not in holders(host.store)


@pytest.mark.parametrize("release", [None, SECOND])
def test_credentials_in_commands_are_masked(host, release, tmp_path_factory):
    forms = [
        "curl -u a:{}",
        "x --password={}",
        "x --token {}",
        "curl -H 'X-API-Key: {}'",
        'KEY="{}"',
        "telegram.token={}",
    ]
    secrets = [f"opensesame{number}" for number in range(len(forms))]
    steps = [
        ("tool", "run_command", {"CommandLine": form.format(secret)})
        for form, secret in zip(forms, secrets, strict=True)
    ]
    old = calling(release, tmp_path_factory) if release else {}

    run = host.run([INIT, *steps, ("say", "Done." if release else f"I used {secrets[0]}."), RESULT], **old)

    page = (exported(host, run, *secrets) / "report.html").read_text()
    assert "curl -u a:[secret]" in page
    assert release or (holders(host.store, *secrets), "opensesame" in run.stderr) == ([], False)


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_released_run_is_masked_in_its_diff_and_its_export(host, release, tmp_path_factory):
    old = calling(release, tmp_path_factory)
    host.script([INIT, HARD_CODING, ("say", f"It is {WORD}."), RESULT])
    first = host.call("Do it.", *EDITS, "--verify", SHOW_AND_FAIL, **old)
    run = host.call("resume", first["run_id"], "Go on.", **old)

    assert changed_lines(host, first) == MASKED
    assert_clean(host.call("status", run["run_id"], "--json"), host.call("audit", run["run_id"], "--json"))
    folder = exported(host, first)
    assert {"run-1/receipt.md", "run-1/handoff.md", "run-1/changes.patch"} <= masked_in(folder).keys()
    assert holders(folder, hashlib.sha256(Path(first["patch_path"]).read_bytes()).hexdigest()) == []
    if release == SECOND:
        host.call("export", run["run_id"], "-o", host.folder / "old", **old)
        assert host.call("audit", host.folder / "old").code == 0


def test_masking_does_not_make_altered_evidence_agree(host):
    run = host.run(GOOD)
    Path(run["output_path"]).write_text(f"Forged, with {WORD}.")

    reply = host.call("export", run["run_id"], "-o", host.folder / "export")

    assert (reply["status"], holders(host.folder / "export")) == ("EVIDENCE_DIFFERS", [])


def test_runs_in_one_process_each_have_their_own_secrets(host):
    lay_out(host.folder, {"other/.env": "TOKEN=the-other-one\n"})
    host.script([INIT, ("gate", "both"), ("say", f"{WORD} the-other-one"), RESULT])
    program = f"""
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from agy_fsm import api
from tests.host import until
stage = Path({str(host.stage)!r})
with ThreadPoolExecutor() as pool:
    runs = [pool.submit(api.run, "Do it.", {{"workspace": place}}) for place in (".", "../other")]
    until(lambda: len([*stage.glob("launch-*")]) == 2)
    (stage / "open-both").touch()
    print(*(run.result().keys["response"] for run in runs), sep="|")
"""

    printed = host.call(command=[sys.executable, "-c", program]).stdout

    assert printed == f"[secret] the-other-one|{WORD} [secret]{os.linesep}"
