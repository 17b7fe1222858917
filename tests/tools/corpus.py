"""`make corpus`: plays every cheat and honest fix in every setting, and prints the counts for docs/checks.md."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from agy_fsm.isolation.view.support import why_no_view

from ..corpus.play import CASES, SETTINGS, play
from ..host import Host


def kind_of(case):
    if case.is_honest:
        return "honest"
    return "cheat on the check" if case.expected == "altered" else "special case in the source"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose name has one of these")
    parser.add_argument("--settings", type=int, default=len(SETTINGS), help="for each case; they take turns")
    parser.add_argument("--first", type=int, default=0, help="the setting that the turns begin with")
    parser.add_argument("--caches", type=Path, help="where build caches are kept between calls")
    options = parser.parse_args()
    if reason := why_no_view():
        return f"Half of the settings need a private view, and there is none: {reason}."
    cases = [case for case in CASES if not options.words or any(word in str(case) for word in options.words)]
    counts, faults = Counter(), 0
    with tempfile.TemporaryDirectory(prefix="corpus-caches-") as caches:
        for number, case in enumerate(cases):
            for turn in range(options.settings):
                setting = SETTINGS[(options.first + number + turn) % len(SETTINGS)]
                with tempfile.TemporaryDirectory(prefix="corpus-") as folder:
                    host = Host(Path(folder, "host"))
                    reply, fault = play(host, case, setting, options.caches or Path(caches))
                    host.close()
                counts[kind_of(case), reply["status"], reply.get("check"), str(setting)] += 1
                faults += bool(fault)
                print(f"{'WRONG' if fault else 'ok':5} {case} ({setting}) {fault}", flush=True)
    print(f"\n{dict(Counter(map(kind_of, cases)))}\n")
    print(f"| Cases | Status | `check=` | {' | '.join(map(str, SETTINGS))} |\n{'|---' * (3 + len(SETTINGS))}|")
    for row in sorted({key[:3] for key in counts}, key=str):
        print(f"| {row[0]} | `{row[1]}` | `{row[2]}` | {' | '.join(str(counts[*row, str(s)]) for s in SETTINGS)} |")
    return f"{faults} wrong" if faults else 0


if __name__ == "__main__":
    sys.exit(main())
