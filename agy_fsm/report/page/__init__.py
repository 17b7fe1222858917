"""`report.html`: one page about an exported job, in the order of an auditor's questions.

It has no script and loads nothing. Every value goes through the template's escaping, and nothing is marked as safe.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ... import __version__
from ...receipt.opinion import Opinion
from ...text import counted
from .chapter import Chapter, standing_patches
from .job_view import AS_BEFORE, AS_LEFT, EDITED, JobView
from .words import lasting

__all__ = ["AS_BEFORE", "AS_LEFT", "EDITED", "JobView", "render"]

# What would be invisible, or would reorder the text around it: controls, bidi marks, lone surrogates and tags.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)


def render(folder: Path, runs: dict[str, Opinion], objections: Sequence[str], job: JobView | None = None) -> str:
    """The page for the runs in an exported folder, which are given by the names of their folders, oldest first."""
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_with_nothing_hidden,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"lasting": lasting, "counted": counted, "figure": "{:,}".format}
    chapters = [Chapter(number, folder / name, run) for number, (name, run) in enumerate(runs.items(), 1)]
    return templates.get_template("report.html").render(
        runs=chapters, patches=standing_patches(chapters), objections=objections, job=job, version=__version__
    )


def _with_nothing_hidden(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):  # Markup is what our own macros have rendered.
        return value
    return _HIDDEN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", value.replace("\r\n", "\n"))
