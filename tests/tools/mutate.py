"""`make mutate`: mutation testing of the machine and the verdict. Every survivor must be listed as equivalent."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from ..host import ROOT

MUTMUT = Path(sys.executable).with_name("mutmut")
TARGET = 0.95
# The text that a surviving mutant brings in, and why no test could tell.
EQUIVALENT = {
    "auto_transitions=None": "transitions only tests its truth",
    "ended_on_denial=None": "only its truth is ever used",
    "awaits_background=None": "only its truth is ever used",
    "signalled=None": "only its truth is ever used",
}


def main():
    shutil.rmtree(ROOT / "mutants", ignore_errors=True)
    subprocess.run([MUTMUT, "run"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    exit_codes = {}
    for results in (ROOT / "mutants").rglob("*.meta"):
        exit_codes |= json.loads(results.read_text())["exit_code_by_key"]
    survivors = [name for name, code in exit_codes.items() if code != 1]  # Only a failed test is a kill.
    unexplained = 0
    for name in survivors:
        change = subprocess.check_output([MUTMUT, "show", name], cwd=ROOT, text=True)
        reason = next((why for text, why in EQUIVALENT.items() if text in change), None)
        unexplained += reason is None
        print(f"equivalent: {name}: {reason}" if reason else change)
    killed = len(exit_codes) - len(survivors)
    print(f"{killed} of {len(exit_codes)} mutants killed ({killed / len(exit_codes):.1%}); {unexplained} unexplained")
    return int(bool(unexplained) or killed < TARGET * len(exit_codes))


if __name__ == "__main__":
    sys.exit(main())
