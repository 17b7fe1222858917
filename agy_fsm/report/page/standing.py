"""The answer to "is it in the workspace now?" for the whole job, which stands beside the verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...machine.job.places import JobPlace
from ...text import counted, sample
from .change_list import ChangeList
from .chapter import Chapter
from .fate import OUT_OF_REACH, Presence
from .job_view import JobView
from .story import Act, Episode

_WITHOUT_EFFECT = ("refused", "stopped before it wrote")
_HEADLINES = {
    JobPlace.APPLIED: ("Applied", "good"),
    JobPlace.PARTLY_APPLIED: ("Partly applied", "unsure"),
    JobPlace.UNAPPLIED: ("Not applied", "plain"),
    JobPlace.DISCARDED: ("Discarded", "plain"),
    JobPlace.UNFINISHED: ("Unfinished", "bad"),
}
_ADVICE = {
    JobPlace.DISCARDED: "It can no longer be applied.",
    JobPlace.UNFINISHED: "A command stopped half-way, so the files may hold work that no check has passed.",
}


class Whereabouts(NamedTuple):
    headline: str
    tone: str
    text: str
    acts: Sequence[Act] = ()  # that brought it about
    found: str = ""  # on the disk
    state: str = ""  # the `job_state`


def standing_of(episodes: Sequence[Episode], changes: ChangeList, job: JobView | None) -> Whereabouts:
    if not changes.patches:
        return Whereabouts("Nothing changed", "plain", "agy was not started.")
    if job and job.journal.damage:
        return Whereabouts("Not known", "bad", "The job's journal is damaged.", found=_found(changes))
    state = job.journal.memory.state(job.job) if job else None
    if changes.is_known and not changes.entries:
        return Whereabouts("Nothing changed", "plain", "No change of the job's was found.", state=state or "")
    isolated = changes.patches[-1].header.posture.isolate
    how = f"agy worked in {'a copy of the workspace' if isolated else 'the workspace itself'}."
    if state is None:
        return Whereabouts("Not known", "unsure", f"{how} This export has no journal of what became of its changes.")
    acts = _latest_acts(episodes, isolated)
    if not changes.entries and not isolated:
        return Whereabouts("Not known", "unsure", f"{how} What it changed is not known.", acts, state=state)
    if job and job.conflicts and state is not JobPlace.UNFINISHED:
        text = f"Conflict markers remain in {sample(job.conflicts)}."
        return Whereabouts("Merged, with conflicts to resolve", "bad", text, acts, _found(changes), state)
    headline, tone = _headline(state, acts, changes)
    return Whereabouts(headline, tone, _ADVICE.get(state, "" if acts else how), acts, _found(changes), state)


def _headline(state: JobPlace, acts: Sequence[Act], changes: ChangeList) -> tuple[str, str]:
    """The journal's word, and whether the disk bears it out."""
    headline, tone = _HEADLINES[state]
    fates = [entry.fate for entry in changes.entries]
    remains = any(fate.presence in (Presence.THERE, Presence.MIXED) for fate in fates)
    if state is JobPlace.APPLIED and any(fate.surprises for fate in fates):
        gone = all(fate.presence is Presence.ABSENT for fate in fates)
        return "Applied, but no longer there" if gone else "Applied, but the workspace differs", "unsure"
    if state is JobPlace.UNAPPLIED and acts and acts[-1].operation.result in ("undone", "rolled back"):
        headline = acts[-1].operation.result.capitalize()
        if remains:
            return f"{headline}, but not all is back", "unsure"
        if OUT_OF_REACH in fates:
            return f"{headline}, as far as undo reaches", "unsure"
        listed = tuple(entry.what for entry in changes.entries)  # Of those, the disk has had the last word.
        if any(not line.startswith(listed) for line in acts[-1].operation.still_changed):
            return f"{headline}, but not all is back", "unsure"
    if state in (JobPlace.UNAPPLIED, JobPlace.DISCARDED) and remains:
        return f"{headline}, but some of it is there", "unsure"
    return headline, tone


def _latest_acts(episodes: Sequence[Episode], isolated: bool) -> list[Act]:
    """The last operation that had an effect, after the `apply` that it followed. A run in place overtakes them all."""
    acts: list[Act] = []
    for episode in episodes:
        if isinstance(episode, Chapter):
            acts = [] if episode.launched and not isolated else acts
        elif episode.operation.result not in _WITHOUT_EFFECT:
            acts = [*(act for act in acts[-1:] if act.operation.result == "applied"), episode]
    return acts


def _found(changes: ChangeList) -> str:
    tally = Counter(entry.fate.presence for entry in changes.entries)
    if set(tally) <= {Presence.UNSEEN}:
        return "The workspace was not looked at for this export."
    if set(tally) == {Presence.ABSENT}:
        return "Seen at export: none of the changes listed here is in the workspace."
    counts = (f"{counted(tally[presence], 'change')} {presence}" for presence in Presence if presence in tally)
    return f"Seen at export: {', '.join(counts)}."
