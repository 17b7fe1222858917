"""`diagram`: the run's or the job's state machine as a picture."""

from ...jobs.journal import StoredJournal
from ...jobs.lineage import lineage_of
from ...problem import invalid
from ...receipt.format import read
from ...receipt.journal import Entry
from ...receipt.reader import header_of, opened
from ...report.diagram import moves_in, run_drawing
from ...report.drawing import Move, dot, mermaid
from ...report.job_diagram import job_drawing
from ...store.folders import RunFolder
from ...store.runs import find_run
from ..reply import Reply, verb

LANGUAGES = {"mermaid": mermaid, "dot": dot}


@verb
def diagram(run: str | None = None, language: str = "mermaid", stages: bool = False, job: bool = False) -> Reply:
    """With a run, the picture marks the path that it took; or with `job`, the path that its job took."""
    if language not in LANGUAGES:
        raise invalid(f"--format is {' or '.join(LANGUAGES)}, not '{language}'.")
    if job and stages:
        raise invalid("--stages is for the run's machine; the job's has none.", "Leave out --stages or --job.")
    folder = None if run is None else find_run(run)
    if job:
        drawing = job_drawing(_transitions_of_job(folder) if folder else None)
    else:
        drawing = run_drawing(_moves_of_run(folder) if folder else None, stages)
    source = LANGUAGES[language](drawing)
    return Reply({"format": language, "diagram": source}, body=source.encode())


def _moves_of_run(folder: RunFolder) -> set[Move]:
    with opened(folder) as file:
        return moves_in(header_of(folder), read(file)[1])


def _transitions_of_job(folder: RunFolder) -> list[Entry]:
    if not folder.is_stored:
        raise invalid(f"{folder.receipt} is a copy of a receipt, and not a job of the store.", "Give the run_id.")
    journal = StoredJournal(lineage_of(folder))
    journal.refuse_if_damaged()
    return journal.entries
