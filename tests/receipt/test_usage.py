"""`usage` adds up what the receipts say."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from ..files import lay_out
from ..host import GOOD, INIT, RESULT

SAMPLES = Path(__file__).with_name("receipts") / "format-1"


def store(host, started, sample="SUCCESS", workspace="/w"):
    """Puts a sample receipt into the store, as a run of that time and workspace."""
    text = (SAMPLES / f"{sample}.md").read_text().replace("/tmp/sample/work space", workspace)
    run_id = f"{started:%Y%m%d-%H%M%S}-00000000"
    text = re.sub('(?<=started: `")[^"]*', started.isoformat(), text)
    lay_out(host.store, {f"runs/{run_id}/receipt.md": text})
    return run_id


def test_the_totals_are_those_that_the_runs_printed(host):
    first = host.run([INIT, ("say", "One."), ("say", "Two."), RESULT])
    host.script([INIT, ("say", "More."), ("result", {"usage": {"input_tokens": 9000, "output_tokens": 1}})])
    resumed = host.call("resume", first["run_id"], "Go on.")  # Its result counts the whole conversation.
    cut_off = host.run([INIT], "-w", host.home)

    keys = host.call("usage", "--json")

    assert (keys["runs"], keys["outcomes"]) == (3, {"SUCCESS": 2, "NO_TERMINAL_RESULT": 1})
    assert keys["tokens"] == int(first["tokens"]) + int(resumed["tokens"]) == 300
    printed = sum(float(run["elapsed"].removesuffix("s")) for run in (first, resumed, cut_off))
    assert keys["elapsed_seconds"] == pytest.approx(printed, abs=0.16)  # Each is rounded to a tenth.
    assert [(row["workspace"], row["runs"]) for row in keys["by_workspace"]] == [
        (str(host.workspace), 2),
        (str(host.home), 1),
    ]


def test_since_and_the_table(host):
    now = datetime.now(UTC)
    store(host, now - timedelta(days=9))
    store(host, now - timedelta(days=3), "VERIFY_FAILED", "/[red]other")
    store(host, now - timedelta(minutes=5))

    assert [host.call("usage", "--since", since, "--json")["runs"] for since in ("1m", "1h", "1w", "2w")] == [
        0,
        1,
        2,
        3,
    ]
    table = host.call("usage").stdout
    assert re.search(r"total +3 +0:0\d +300 +2 SUCCESS, 1 VERIFY_FAILED", table)
    assert re.search(r"/\[red\]other +1 +0:00 +100 +1 VERIFY_FAILED", table)
    assert host.call("usage", "--since", "yesterday").verdict == ("INVALID_REQUEST", 2)


@pytest.mark.posix
def test_a_day_is_the_users_own(host):
    store(host, datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    store(host, datetime(2026, 3, 2, 0, 30, tzinfo=UTC))

    def days(zone):
        return [(row["day"], row["runs"]) for row in host.call("usage", "--json", env={"TZ": zone})["by_day"]]

    assert days("UTC0") == [("2026-03-01", 1), ("2026-03-02", 1)]
    assert days("EST5") == [("2026-03-01", 2)]


def test_live_abandoned_and_unreadable_runs_are_accounted_for(host):
    store(host, datetime(2026, 3, 1, tzinfo=UTC), "ABANDONED")
    broken = store(host, datetime(2026, 3, 2, tzinfo=UTC))
    (host.store / "runs" / broken / "receipt.md").write_text("Not a receipt.")
    host.hold(GOOD[:2]).until_recorded('"usage"')

    keys = host.call("usage", "--json")

    assert (keys["outcomes"], keys["unreadable"]) == ({"RUNNING": 1, "ABANDONED": 1}, [broken])
    assert keys["by_day"][-1]["tokens"] == 100
    assert broken in host.call("usage").stdout
    assert host.call("usage", "--since", "1h", "--json")["unreadable"] == []


def test_an_empty_store(host):
    reply = host.call("usage")

    assert (reply.code, reply.stdout.strip(), host.store.exists()) == (0, "No run is stored.", False)
