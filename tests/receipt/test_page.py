"""The report, as Chromium renders it."""

import getpass
import io
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from agy_fsm.receipt.format import read

from ..files import git, lay_out, repository
from ..host import GOOD, INIT, RESULT, ROOT, Host, until
from ..needs import need
from ..tools import demo
from . import browser, stories

pytestmark = [pytest.mark.posix, pytest.mark.git]

# It leaves any element or attribute that it may be in, and then tries to run and to load. No such file exists.
HOSTILE = (
    "\"'></title></style></pre></code></svg></table>--><script>ran=1</script><img src=probe.png onerror=ran=2>"
    "<style>@import 'probe.css';</style><iframe src=probe.html></iframe>{{ 7*7 }}`<b>`\u202e" + "W" * 150
)
SHOWN = "<script>ran=1</script>"
FILE_NAME = "<img src=probe.png onerror=ran=3>\u202e.txt"
FOREIGN = "script, img, iframe, object, embed, form, body style, [src], [onerror], a:not([href^='#'])"
# Words of the format itself. With anything else in their place, a line is not read at all.
FIXED = {"kind", "link", "stage", "phase", "signs", "role", "verb"}
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1200, "height": 900}


@pytest.fixture(scope="module")
def chromium():
    need(browser.program(), "chromium")
    with browser.chromium() as running:
        yield running


@pytest.fixture
def page(chromium):
    page = chromium.new_page(viewport=DESKTOP)
    yield page
    page.close()


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("repaired"))
    yield report_of(host, demo.play(host)["run_id"])
    host.close()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("large"))
    yield report_of(host, stories.large(host))
    host.close()


def report_of(host, run):
    return Path(host.call("export", run, "-o", tempfile.mkdtemp(dir=host.folder), cwd=host.home)["report_path"])


def changes_on(page):
    """For each entry of the list: its kind, who made it, and where it is now."""
    cells = "row => ['.what code', 'td', '.author', '.fate'].map(cell => row.querySelector(cell).textContent)"
    rows = page.locator(".changes tbody tr").evaluate_all(f"rows => rows.map({cells})")
    return {what: tuple(rest) for what, *rest in rows}


def assert_harmless(page, report):
    """Without its content security policy, so that this tests the escaping and not the net beneath it."""
    bare, policies = re.subn('<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.read_text("utf-8"))
    (copy := report.parent.with_name("bare.html")).write_text(bare, "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(copy.as_uri(), wait_until="networkidle")
    unfold(page)

    assert (policies, requests) == (1, [copy.as_uri()])
    assert page.evaluate("window.ran") is None
    assert page.locator(FOREIGN).count() == 0
    assert "\u202e" not in page.content()
    page.set_viewport_size(PHONE)
    assert not overflows(page)


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_hostile_text_from_the_user_and_from_agy_stays_text(host, page):
    workspace = repository(host.folder / FILE_NAME, {"a.txt": "old\n"})
    (log := host.home / FILE_NAME).write_text(HOSTILE)
    host.save_settings({"permissions": {"allow": [f"command({HOSTILE})"]}})
    steps = [("init", HOSTILE[:100]), ("stderr", HOSTILE), ("tool", HOSTILE, {"CommandLine": HOSTILE})]
    host.script([*steps, ("write", FILE_NAME, HOSTILE), ("say", HOSTILE), RESULT])
    options = "--verify", f"cat '{FILE_NAME}'; exit 1", "--scope", "*", "--scope", FILE_NAME, "--model", HOSTILE
    run = host.call("--task", HOSTILE, "-w", workspace, "--attach", log, "--mode", "accept-edits", *options)
    assert run["status"] == "VERIFY_FAILED"

    assert_harmless(page, report_of(host, run["run_id"]))

    for section in ("header", "#asked", "#check", "#history", ".steps", ".answer", "#diffs"):
        assert SHOWN in page.inner_text(section), section


@pytest.mark.parametrize("sample", ["format-1/SUCCESS", "the demo"])
def test_hostile_text_in_every_field_of_a_receipt_stays_text(host, page, repaired, sample):
    def poisoned(value, name):
        if name in FIXED or (name == "status" and value == "SUCCESS"):
            return value
        if isinstance(value, dict):
            return {key: poisoned(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [poisoned(item, name) for item in value]
        return HOSTILE if isinstance(value, str) else value

    def poison(match):
        value = poisoned(json.loads(match[2]), match[1].strip("- :"))
        if isinstance(value, dict) and "findings" in value:  # These are left out of a receipt while they are empty.
            value["findings"] |= dict.fromkeys(("out_of_scope", "outside_writes", "git_changed"), (HOSTILE,))
        return f"{match[1]}`{json.dumps(value).replace('`', chr(92) + 'u0060')}`"

    source = repaired.with_name("run-1") / "receipt.md" if sample == "the demo" else None
    text = (source or ROOT / f"tests/receipt/receipts/{sample}.md").read_text("utf-8")
    text = re.sub(r"(?m)^(- .*? )`([^`]*)`$", poison, text)
    (receipt := host.folder / "poisoned.md").write_text(text, "utf-8")
    header, lines = read(io.BytesIO(text.encode()))
    assert (header.started, header.posture.workspace, [*lines][-1].event().report.reason) == (HOSTILE,) * 3

    assert_harmless(page, report_of(host, receipt))

    for section in ("header", "#asked", "#check", ".grounds", ".steps"):
        assert SHOWN in page.inner_text(section), section


def test_a_repaired_job_answers_an_auditors_questions_in_order(page, repaired):
    page.goto(repaired.as_uri())
    unfold(page)

    answers = {
        "asked": [demo.TASK, "read-only", "commands that list and read", "a flag of the command"],
        "check": ["before the first turn", "failed, exit 1", "without agy's changes", "test_accents", "passed"],
        "changes": ["slug.py", "agy"],
        "history": [
            "Every change lies within the scope.",
            "failed before agy began",
            "grep -rn 'slug('",
            "launch-repair",
        ],
        "diffs": ["+import unicodedata"],
        "evidence": ["run-1/repair-1.md", "agree with the rules"],
    }
    assert page.locator("section").evaluate_all("all => all.map(section => section.id)") == list(answers)
    for section, texts in answers.items():
        assert [text for text in texts if text not in page.inner_text(f"#{section}")] == []
    assert {"control to retrying", "retrying to retrust", "snapshot to baseline"} < set(
        page.locator(".move").all_text_contents()
    )
    assert "verify ×2" in page.locator(".visited text").all_text_contents()  # noqa: RUF001


def test_a_violation_names_what_broke_the_guard(host, page):
    repository(host.workspace, {"a.txt": "old\n"})
    run = host.run([INIT, ("write", "a.txt", "new\n"), *GOOD[1:]], "--mode", "accept-edits", "--scope", "src/")

    page.goto(report_of(host, run["run_id"]).as_uri())

    assert "SCOPE_VIOLATED" in page.inner_text("#verdict.bad")
    assert "outside the scope" in page.inner_text(".grounds li.bad:has(.chip)")
    assert page.locator(".grounds .chip").all_inner_texts() == ["a.txt"]


def test_three_runs_are_told_in_order_of_time_each_with_its_real_ground(host, page):
    page.goto(report_of(host, stories.three_runs(host)).as_uri())

    history = page.inner_text("#history")
    told = ["It had none for make test", "You may run them now.", "Use what this rule", "gave no result", "Go on."]
    assert sorted(told, key=history.index) == told
    assert page.locator("#run-1 li.good, #run-2 li.good").count() == 0
    assert "at least 200 (none reported for run 2)" in page.inner_text(".figures")
    assert "In run 3, agy could use every tool without asking" in page.inner_text("header")


def test_a_saved_setting_that_approves_every_tool_is_in_the_header_too(host, page):
    host.save_settings({"toolPermission": "always-proceed"})

    page.goto(report_of(host, host.run(GOOD)["run_id"]).as_uri())

    assert "agy's saved settings" in page.inner_text("header .sweeping")


def test_markdown_is_rendered_without_an_image_or_a_link(host, page):
    assert_harmless(page, report_of(host, host.run([INIT, ("say", stories.MARKDOWN), RESULT])["run_id"]))

    answer = page.locator(".answer")
    assert answer.locator("h5, strong, th").all_inner_texts() == ["Review", "mostly right", "File", "Finding"]
    assert [mark for mark in ("**", "|---|", "```") if mark in answer.inner_text()] == []
    shown = "the parser (file:///src/parse.py)", "a chart (image: probe.png)", "<b>raw</b>", "⟨U+202E⟩"
    assert [text for text in shown if text not in answer.inner_text()] == []


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_each_of_61_files_links_to_its_diff_and_the_sections_stay_in_reach(large, page, viewport):
    page.set_viewport_size(viewport)
    page.goto(large.as_uri())

    assert page.evaluate("document.documentElement.scrollHeight") < 12_000
    assert page.locator("#check").bounding_box()["y"] < page.locator("#changes").bounding_box()["y"] < 2000
    leads_to = "link => document.querySelector(link.hash).querySelector('tr:last-child td:last-child').textContent"
    links = page.locator(".changes a")
    assert links.evaluate_all(f"links => links.map({leads_to})") == [f"+# {path}" for path in links.all_inner_texts()]
    assert links.count() == 61
    links.last.click()
    page.get_by_text("+# src/module_60.py").wait_for()
    bar, heading = page.locator("nav").bounding_box(), page.locator(".diff[open] summary").bounding_box()
    assert 0 == bar["y"] < bar["height"] <= heading["y"] < viewport["height"]
    assert page.evaluate("(nav => nav.scrollWidth <= nav.clientWidth)(document.querySelector('nav'))")


def test_the_jobs_state_stands_beside_the_verdict_with_who_when_and_which_check(host, page):
    run = stories.isolated_fix(host)

    def after(*command):
        if command:
            host.call(command[0], run, *command[1:])
        page.goto(report_of(host, run).as_uri())
        assert page.inner_text("#verdict .status") == "SUCCESS"
        return page.inner_text("#standing .status"), [fate for _, _, fate in changes_on(page).values()]

    assert after() == ("Not applied", ["not applied"] * 2)
    assert after("apply", "--verify", "echo It broke; exit 3") == ("Rolled back", ["not applied"] * 2)
    assert "failed, exit 3" in page.inner_text("header")
    assert after("apply", "--verify", "grep 0.19 total.py") == ("Applied", ["in the workspace"] * 2)
    told = rf"Applied by {getpass.getuser()}.*, \d{{4}}-.* UTC\. The check grep 0.19 total.py passed\."
    assert re.search(told, page.inner_text("#standing"))
    assert after("undo", "notes.md") == ("Partly applied", ["back as it was", "in the workspace"])
    assert after("undo") == ("Undone", ["back as it was"] * 2)
    assert after("discard") == ("Discarded", ["discarded"] * 2)
    assert page.locator(".episode h3 .tag").all_inner_texts() == [
        *("SUCCESS", "rolled back", "applied", "undone", "undone", "discarded")
    ]


def test_an_apply_that_was_killed_in_its_check_is_not_shown_as_checked(host, page):
    run, began = stories.isolated_fix(host), host.folder / "began"
    call = host.start("apply", run, "--verify", f"touch '{began}'; while test -e '{began}'; do sleep 0.1; done")
    until(began.exists)
    call.kill()
    call.wait()
    began.unlink()

    page.goto(report_of(host, run).as_uri())

    assert page.inner_text("#standing .status") == "Unfinished"
    assert "2 changes in the workspace" in page.inner_text("#standing")
    assert page.locator("header .tag").all_inner_texts() == ["no result"]


def test_the_disk_outranks_the_journal(host, page):
    run = stories.isolated_fix(host)
    host.call("apply", run)
    lay_out(host.workspace, {"notes.md": "Old notes.\n", "total.py": "TAX = 0.19\n# Mine.\n"})

    page.goto(report_of(host, run).as_uri())

    assert page.inner_text("#standing .status") == "Applied, but the workspace differs"
    assert [fate for _, _, fate in changes_on(page).values()] == [
        "back as it was, but not by undo",
        "applied; has other edits",
    ]
    shutil.rmtree(host.workspace)
    page.goto(report_of(host, run).as_uri())
    assert "The workspace was not looked at" in page.inner_text("#standing")


def test_an_apply_is_told_between_the_runs_that_it_came_between(host, page):
    repository(host.workspace, {"total.py": "TAX = 0.2\n"})
    first = host.run([INIT, ("write", "total.py", "TAX = 0.19\n"), ("exit", 1)], *stories.EDITS, "--isolate")["run_id"]
    assert host.call("apply", first)["status"] == "APPLIED"
    host.script([INIT, ("write", "total.py", "TAX = 0.07\n"), *GOOD[1:]])

    page.goto(report_of(host, host.call("resume", first, "Make it 7%.")["run_id"]).as_uri())

    told = page.locator(".episode h3").all_inner_texts()
    assert told == ["Run 1 NO_TERMINAL_RESULT", "apply applied", "Run 2 SUCCESS"]
    assert page.inner_text("#standing .status") == "Partly applied"
    assert page.inner_text("#changed a") == "1 file, 1 earlier change"
    assert page.locator("td.fate").all_inner_texts() == ["not applied", "applied, by the journal"]


def test_a_job_that_builds_on_an_applied_one_does_not_claim_its_apply(host, page):
    host.call("apply", first := stories.isolated_fix(host))
    host.script([INIT, ("write", "total.py", "TAX = 0.07\n"), *GOOD[1:]])

    page.goto(report_of(host, host.call("resume", first, "Make it 7%.", "--no-verify")["run_id"]).as_uri())

    assert page.locator(".episode h3").all_inner_texts() == ["The run SUCCESS"]
    assert page.inner_text("#standing .status") == "Not applied"
    assert changes_on(page) == {"total.py": ("modified", "agy", "not applied")}


def test_a_check_that_passed_before_agy_began_does_not_read_like_a_fix(host, page):
    page.goto(report_of(host, host.run(GOOD, *stories.EDITS, "--verify", "true")["run_id"]).as_uri())

    assert "it had passed before the first turn too" in page.inner_text("header")


def test_one_list_has_all_that_changed_and_whether_it_is_back(host, page):
    run, by = stories.beyond_the_patch(host), "a command or someone else"
    page.goto((report := report_of(host, run)).as_uri())

    assert changes_on(page) == {
        "HEAD": ("changed", by, "not back"),
        "branch tidy": ("added", by, "not back"),
        ".env": ("deleted", by, "still deleted"),
        "new.txt": ("renamed", by, "in the workspace"),
    }
    assert page.inner_text("#changed a") == "2 git changes, 1 ignored path, 1 file"
    assert "correct-horse" not in report.read_text("utf-8")

    host.call("undo", run)
    page.goto(report_of(host, run).as_uri())
    assert page.inner_text("#standing .status") == "Undone, but not all is back"
    assert [what for what, (_, _, fate) in changes_on(page).items() if fate == "not back"] == ["HEAD", "branch tidy"]

    git(host.workspace, "switch", "-q", "-")
    git(host.workspace, "branch", "-qD", "tidy")
    page.goto(report_of(host, run).as_uri())
    assert page.inner_text("#standing .status") == "Undone"


def test_what_undo_cannot_reach_is_listed_and_a_build_is_not_counted(host, page):
    repository(host.workspace, {".gitignore": "node_modules/\nbuild/\n*.csv\n"})
    lay_out(host.workspace, {"node_modules/pad/index.js": "old\n", "rows.csv": "1\n"})
    command = "echo new >> node_modules/pad/index.js; mkdir build; echo x > build/app; rm rows.csv; echo 2 > new.csv"
    run = host.run([INIT, ("shell", command), *GOOD[1:]], *stories.EDITS)["run_id"]
    host.call("undo", run)

    page.goto(report_of(host, run).as_uri())

    assert {what: fate for what, (_, _, fate) in changes_on(page).items()} == {
        "rows.csv": "back as it was",
        "new.csv": "out of undo's reach",
        "node_modules/": "out of undo's reach",
    }
    assert page.inner_text("#standing .status") == "Undone, as far as undo reaches"
    assert "build/app" in page.inner_text("#changes .facts")


def test_who_changed_a_file_has_one_answer(host, page):
    page.goto(report_of(host, stories.beyond_the_patch(host, "--mode", "plan")).as_uri())

    assert page.inner_text("#verdict .status") == "READ_ONLY_VIOLATED"
    assert {by for _, by, _ in changes_on(page).values()} == {"a command or someone else"}
    assert not re.search("agy (changed|wrote|removed)", page.inner_text("body"))


def test_a_receipt_alone_still_lists_all_that_it_names(host, page):
    receipt = host.store / "runs" / stories.beyond_the_patch(host) / "receipt.md"
    shutil.copy(receipt, copy := host.folder / "theirs.md")

    page.goto(report_of(host, copy).as_uri())

    assert page.inner_text("#changed a") == "2 git changes, 1 ignored path, 1 file"
    assert changes_on(page)["new.txt"][:2] == ("renamed", "a command or someone else")


@pytest.mark.parametrize(("scheme", "media"), [("light", "screen"), ("dark", "screen"), ("dark", "print")])
def test_all_text_has_the_contrast_that_wcag_asks_for(page, repaired, scheme, media):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    page.emulate_media(color_scheme=scheme, media=media)
    page.goto(repaired.as_uri())
    pairs = page.evaluate("""() => [...document.querySelectorAll('body *')].filter(e => e.innerText).map(e => {
        let ground = e;
        while (getComputedStyle(ground).backgroundColor == 'rgba(0, 0, 0, 0)') ground = ground.parentElement;
        return [getComputedStyle(e).color, getComputedStyle(ground).backgroundColor];
    })""")

    assert min(max(map(luminance, pair)) / min(map(luminance, pair)) for pair in pairs) >= 4.5
    assert (luminance(pairs[0][1]) < 0.5) == ((scheme, media) == ("dark", "screen"))


def test_5000_steps_are_folded_on_a_screen_and_all_there_on_paper(host, page):
    steps = [("tool", "read_file", {"Path": f"src/{number}.py"}) for number in range(5000)]
    steps[4321] = ("tool", "run_command", {"CommandLine": "make lost"}, "ERROR", "It failed.")
    page.goto(report_of(host, host.run([INIT, *steps, *GOOD[1:]])["run_id"]).as_uri())

    assert page.evaluate("document.documentElement.scrollHeight") < 6 * DESKTOP["height"]
    assert "make lost" in page.inner_text("#history")
    assert "src/4999.py" not in page.inner_text("#history")
    page.emulate_media(media="print")
    assert len(set(re.findall(r"src/\d+\.py", page.inner_text("#history")))) == 4999


def test_the_demo_is_a_whole_job_with_its_report(host):
    reply = host.call(command=[sys.executable, "-m", "tests.tools.demo"], env={"TASK": ""})

    assert (reply.code, reply["repairs"]) == (0, "1")
    assert re.findall("(?m)^status=(.*)", reply.stdout) == ["SUCCESS", "EXPORTED"]
    assert "+import unicodedata" in reply.stdout
    assert demo.TASK in Path(reply.stdout.splitlines()[-1].partition(": ")[2]).read_text("utf-8")
