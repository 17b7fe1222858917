"""`report.html`: one page about an exported job, in the order of an auditor's questions.

It has no script and loads nothing. Every value goes through the template's escaping, apart from agy's answer, which
markdown.py renders.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ... import __version__
from ...receipt.opinion import Opinion
from ...text import counted
from . import markdown, story
from .change_list import ChangeList
from .chapter import Chapter
from .checks import checks_in, unchecked_because
from .job_view import JobView
from .standing import standing_of
from .totals import totals_of
from .words import clock, lasting, with_nothing_hidden

__all__ = ["JobView", "render"]


def render(
    folder: Path,
    runs: dict[str, Opinion],
    objections: Sequence[str],
    job: JobView | None = None,
    masked: Mapping[str, int] | None = None,
) -> str:
    """The page for the runs in an exported folder, which are given by the names of their folders, oldest first."""
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_finished,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "clock": clock,
        "counted": counted,
        "figure": "{:,}".format,
        "lasting": lasting,
        "markdown": markdown.render,
    }
    chapters = [Chapter(number, folder / name, run) for number, (name, run) in enumerate(runs.items(), 1)]
    episodes, changes = story.in_order_of_time(chapters, job), ChangeList(chapters, job)
    return templates.get_template("report.html").render(
        runs=chapters,
        job=job,
        episodes=episodes,
        changes=changes,
        standing=standing_of(episodes, changes, job),
        checks=list(checks_in(episodes)),
        unchecked_because=unchecked_because(episodes),
        totals=totals_of(chapters),
        objections=objections,
        masked=masked or {},
        version=__version__,
    )


def _finished(value: object) -> object:
    # Markup is what our own macros, or markdown.py, have rendered.
    return with_nothing_hidden(value) if isinstance(value, str) and not isinstance(value, Markup) else value
