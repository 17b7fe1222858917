"""The answer to "is it in the workspace now?" for the whole job, which stands beside the verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...machine.job.places import JobPlace
from .change_list import ChangeList
from .chapter import Chapter
from .job_view import JobView
from .story import Act, Episode

_WITHOUT_EFFECT = ("refused", "stopped before it wrote")
_WORDS = {
    JobPlace.APPLIED: ("Applied", "good", ""),
    JobPlace.PARTLY_APPLIED: ("Partly applied", "unsure", ""),
    JobPlace.UNAPPLIED: ("Not applied", "plain", ""),
    JobPlace.DISCARDED: ("Discarded", "plain", "It can no longer be applied."),
    JobPlace.UNFINISHED: (
        "Unfinished",
        "bad",
        "A command stopped half-way. `apply` finishes it, and `undo` takes it out.",
    ),
}


class Standing(NamedTuple):
    headline: str
    tone: str
    text: str
    acts: Sequence[Act] = ()  # that brought it about
    found: str = ""  # on the disk
    state: str = ""  # the `job_state`


def standing_of(episodes: Sequence[Episode], changes: ChangeList, job: JobView | None) -> Standing:
    if not changes.patches:
        return Standing("Nothing changed", "plain", "agy was not started.")
    isolated = changes.patches[-1].header.posture.isolate
    how = f"agy worked in {'a copy of the workspace' if isolated else 'the workspace itself'}."
    if changes.is_known and not changes.entries:
        return Standing("Nothing changed", "plain", "The job left the workspace as it was.")
    if job is None:
        return Standing("Not known", "unsure", f"{how} This export has no journal of what became of its changes.")
    if job.journal.damage:
        return Standing("Not known", "bad", "The job's journal is damaged.", found=_found(changes, job))

    state, acts = job.journal.memory.state(job.job), _latest_acts(episodes, isolated)
    headline, tone, text = _WORDS[state]
    results = [act.operation.result for act in acts]
    if state is JobPlace.UNAPPLIED and results[-1:] in (["undone"], ["rolled back"]):
        headline = results[-1].capitalize()
    fates = [entry.fate for entry in changes.entries]
    if not changes.is_known and not fates:
        return Standing("Not known", "unsure", f"{how} What it changed is not known.", acts, state=state)
    if state in (JobPlace.UNAPPLIED, JobPlace.DISCARDED) and any(fate.is_there is not False for fate in fates):
        headline, tone = f"{headline}, but not all is back", "unsure"
    elif state is JobPlace.APPLIED and any(fate.surprises for fate in fates):
        headline, tone = f"{headline}, and changed since", "unsure"
    return Standing(headline, tone, text or ("" if acts else how), acts, _found(changes, job), state)


def _latest_acts(episodes: Sequence[Episode], isolated: bool) -> list[Act]:
    """The last operation that had an effect, and those since. A run in place overtakes all before it."""
    acts: list[Act] = []
    for episode in episodes:
        if isinstance(episode, Chapter):
            acts = [] if episode.launched and not isolated else acts
        elif episode.operation.result not in _WITHOUT_EFFECT:
            acts.append(episode)
    return acts[-2:]


def _found(changes: ChangeList, job: JobView) -> str:
    tally = Counter(entry.fate.text for entry in changes.entries)
    counts = "; ".join(f"{count:,} {text}" for text, count in tally.most_common())
    looked = job.on_disk or not any(entry.diff for entry in changes.entries)
    return f"At export: {counts}." if looked else "The workspace could not be looked at, so this is the journal's word."
