"""Runs the commands of docs/walkthrough.md, and writes what each prints under it."""

import re
import shlex
import tempfile
from pathlib import Path

from ..files import lay_out, repository
from ..host import INIT, RESULT, ROOT, Host
from ..review.answers import finding
from .demo import BROKEN, FIRST_TURN, HALF_FIXED, REPAIR, TESTS

PAGE = ROOT / "docs/walkthrough.md"
RUN_IDS = ("20270105-093000-1111aaaa", "20270105-093200-2222bbbb")
FINDINGS = [
    finding(
        "slug.py",
        4,
        're.findall("[a-z0-9]+", title.lower())',
        title="Accented letters are lost",
        explanation='"Crème" becomes "cr-me", because the pattern takes "è" for a separator.',
    ),
    finding("slug.py", 7, "title.strip()", severity="low", title="None crashes", explanation="None has no strip()."),
]
ANSWER = {"summary": "Punctuation is handled now, but accents are not.", "findings": FINDINGS}
REVIEW = [INIT, (*RESULT, {"structured_output": ANSWER})]


def refreshed(page, host):
    repository(host.workspace, {"slug.py": BROKEN, "test_slug.py": TESTS})
    lay_out(host.workspace, {"slug.py": HALF_FIXED})
    host.script(REVIEW, FIRST_TURN, REPAIR)
    real_ids = {}

    def with_output(block):
        reply = host.call(*(real_ids.get(word, word) for word in shlex.split(block[1])))
        assert reply.code == 0, reply.stdout
        if "run_id" in reply and reply["run_id"] not in real_ids.values():
            real_ids[RUN_IDS[len(real_ids)]] = reply["run_id"]
        return f"```console\n$ agy-fsm {block[1]}\n{the_same_each_time(reply.stderr + reply.stdout)}```"

    def the_same_each_time(text):
        for shown, real in real_ids.items():
            text = text.replace(real, shown)
        text = re.sub(r"\S+ -m agy_fsm", "agy-fsm", text)
        text = text.replace(str(host.workspace), "/home/me/project").replace(str(host.folder), "/home/me")
        return re.sub(r"\b[0-9a-f]{64}\b", "…", text)

    return re.sub(r"(?ms)^```console\n\$ agy-fsm ([^\n]+)\n.*?^```", with_output, page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PAGE.write_text(refreshed(PAGE.read_text(), Host(Path(scratch))))
