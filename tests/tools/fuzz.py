"""`make fuzz`: seeded mutations of agy's stream, of receipts and of journals. A parser may refuse, but never crash."""

import argparse
import hashlib
import io
import json
import random
import re
from contextlib import suppress
from pathlib import Path

from agy_fsm.agy.stream import Stream
from agy_fsm.machine.status import judge
from agy_fsm.machine.step import begin, step
from agy_fsm.receipt import format as receipt
from agy_fsm.receipt.audit import audit
from agy_fsm.receipt.history import History
from agy_fsm.receipt.journal import HEAD, Journal
from agy_fsm.receipt.operations import operations_in
from agy_fsm.report import handoff
from agy_fsm.report.publication import Publication

from ..host import ROOT
from ..machine.examples import EXIT, GONE, UNCHANGED, launched
from ..machine.job.examples import JOURNAL

SPLICES = [
    *(b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"`", b'"', b"\\", b"\\ud800", b"\x1b[31m", b"[" * 2000, b"{"),
    *(b"error: interrupted\n", b"print timeout after", b"https://a.invalid/?token=1"),
]
VALUES = [b"null", b"true", b"-1", b"1e999", b"NaN", b"9" * 5000, b'""', b'"\\udc00"', b"[]", b"[{}]", b'{"a":[]}']
VALUE = re.compile(rb'(?<=:) ?("[^"]*"|\d+|\{[^{}]*\}|\[[^\[\]]*\])')
USAGE = {"input_tokens": 1, "output_tokens": 2}
INFO = {"parameters": {"Path": "a", "Url": "a"}, "error": {"message": "user denied permission"}}
STREAM = "".join(
    json.dumps({"event": kind, "conversation_id": "c", kind: payload}) + "\n"
    for kind, payload in [
        ("init", {"cwd": "/w"}),
        ("step_update", {"step_index": 1, "state": "DONE", "step_type": "agent_response", "text_delta": "é"}),
        ("step_update", {"step_index": 2, "step_type": "tool", "tool_name": "write_file", "tool_info": INFO}),
        ("step_update", {"step_index": 3, "state": "DONE", "step_type": "checkpoint", "usage": USAGE}),
        ("result", {"status": "SUCCESS", "response": "é", "error": "", "denied_actions": [], "usage": USAGE}),
    ]
).encode()
RECEIPTS = [sample.read_bytes() for sample in sorted((ROOT / "tests/receipt/receipts").glob("*/*.md"))]


def mutated(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 30, 300])
        if rng.random() < 0.5 and (value := VALUE.search(data, start)):
            data = data[: value.start()] + rng.choice(VALUES) + data[value.end() :]
        else:
            data = data[:start] + rng.choice([b"", rng.randbytes(2), data[start:end] * 2, *SPLICES]) + data[end:]
    return data


def fuzz_stream(rng):
    """Whatever agy sends must give a verdict, a handoff, and a receipt that replays."""
    stream, data, events = Stream(line_limit=4096), mutated(STREAM, rng), []
    for start in range(0, len(data), size := rng.choice([7, 100, 4096])):
        events += stream.stdout(data[start : start + size]) + stream.stderr(rng.choice([b"", *SPLICES]))
    trace = launched().play(*events, EXIT, *stream.close(), GONE, UNCHANGED)
    status, history = judge(trace.run), trace.history()
    "".join(handoff.render(status, Publication(None, status, history).report(), history, {}, "")).encode()
    replayed = audit(io.BytesIO(b"".join(trace.receipt_pieces())))
    assert (replayed.problem, replayed.history.run) == (None, trace.run)


def fuzz_receipt(rng):
    data = mutated(rng.choice(RECEIPTS), rng)
    receipt.last_line(io.BytesIO(data))
    with suppress(receipt.Unreadable):
        audit(io.BytesIO(data))
    with suppress(receipt.Unreadable):
        header, lines = receipt.read(io.BytesIO(data))
        history = header and History("run", begin(header.terms).run)
        for event in (line.event() for line in lines):
            history.add(event, step(history.run, event).run)


def fuzz_journal(rng):
    """What is read of an edited journal was written. One whose digests were made anew is replayed, or is damaged."""
    data = mutated(JOURNAL, rng)
    assert JOURNAL.startswith(Journal.read(data).text())
    rows, digest = data.split(b"\n"), b""
    for number in range(len(HEAD), len(rows) - 1):
        words = rows[number].rpartition(b" ")[0]
        digest = hashlib.sha256(digest + words).hexdigest().encode()
        rows[number] = b"%s `%s`" % (words, digest)
    journal = Journal.read(b"\n".join(rows))
    operations_in(journal)
    journal.memory.state("1")


def main():
    parser = argparse.ArgumentParser(prog=Path(__file__).name)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=50_000)
    arguments = parser.parse_args()
    for seed in range(arguments.seed, arguments.seed + arguments.rounds):
        try:
            fuzz_stream(random.Random(seed))
            fuzz_receipt(random.Random(seed))
            fuzz_journal(random.Random(seed))
        except Exception as error:
            error.add_note(f'To repeat it: make fuzz ARGS="--seed {seed} --rounds 1"')
            raise
    print(f"{arguments.rounds} streams and as many receipts and journals, from seed {arguments.seed}: no crash")


if __name__ == "__main__":
    main()
