"""`make docs`: refreshes the tables of docs/cli.md from the homes of the options, statuses and warnings."""

import re
from itertools import groupby

from agy_fsm.machine.status import Status
from agy_fsm.machine.warnings import Warn
from agy_fsm.report.outcomes import OUTCOMES
from agy_fsm.request.options import LIST, OPTIONS

from ..host import ROOT
from .machine_page import table

PAGE = ROOT / "docs/cli.md"


def option_row(option):
    name = " ".join(filter(None, ["/".join(filter(None, (option.short, option.flag))), option.metavar]))
    help_text = re.sub(r"(?<![`\w])--[a-z][a-z-]+|command\(\w+\)|read-only(?=,)", r"`\g<0>`", option.help)
    notes = [help_text, option.details, "Repeatable." if option.kind is LIST else ""]
    notes.append(option.default and f"Default: `{option.default}`.")
    return f"`{name}`", " ".join(filter(None, notes)), "**must be repeated**" if option.grants else option.on_resume


def tables():
    statuses = [(f"`{status}`", str(OUTCOMES[status].exit_code), OUTCOMES[status].when) for status in Status]
    warnings = [
        (about if number == 0 else "", f"`{warning.code}`", warning.value.text)
        for about, group in groupby(Warn, lambda warning: warning.value.about)
        for number, warning in enumerate(group)
    ]
    return {
        "options": table(["Option", "Meaning", "On `resume`"], map(option_row, OPTIONS)),
        "statuses": table(["Status", "Exit", "When"], statuses),
        "warnings": table(["About", "Code", "Meaning"], warnings),
    }


def refreshed(page):
    for name, text in tables().items():
        before, opening, rest = page.partition(f"<!-- `make docs` writes the table of {name}. -->\n")
        assert opening, f"the page has no table of {name}"
        page = before + opening + text + "\n" + re.sub(r"\A(\|.*\n)*", "", rest)
    return page


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")
