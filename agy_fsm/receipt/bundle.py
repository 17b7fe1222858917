"""An exported folder: its layout, the in-toto Statement over its files, and the audit of it all."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import __version__
from ..frozen import Frozen
from ..machine.job.events import Worked
from ..problem import Problem, invalid
from .artifacts import CheckedFile, Condition, condition_of, digest_of
from .journal import JOURNAL, Journal
from .opinion import Opinion, faults_of, of_exported_run

STATEMENT, REPORT, RECEIPT = "statement.json", "report.html", "receipt.md"
STATEMENT_TYPE, PREDICATE_TYPE = "https://in-toto.io/Statement/v1", "urn:agy-fsm:job:v1"
LARGEST_STATEMENT = 16 * 1024 * 1024
_RECEIPT_NAME = re.compile(r"run-([1-9][0-9]{0,8})/receipt\.md")
# A signature, and what file managers and version control leave in any folder.
_NO_EVIDENCE = re.compile(r"statement\.json\.(sig|asc)|(.*/)?(\..*|Thumbs\.db|desktop\.ini)")


class BundleOpinion(Frozen):
    sha256: str  # of the statement
    runs: dict[str, Opinion]  # by their folders, oldest first
    files: list[CheckedFile]  # against the statement
    objections: list[str]
    journal: Journal | None = None  # An export of release 0.2.0 has none.
    masked: tuple[str, ...] = ()  # the files that the statement says differ from the run's own


def run_folder(number: int | str) -> str:
    return f"run-{number}"


def is_bundle(folder: Path) -> bool:
    return os.path.isfile(folder / STATEMENT)


def statement_of(folder: Path, runs: dict[str, Opinion], masked: Mapping[str, int]) -> str:
    """The Statement over every file that is in the folder now."""
    subjects = [{"name": name, "digest": {"sha256": digest_of(folder / name)}} for name in _files_in(folder)]
    predicate = {"agy_fsm": __version__, **_claims(runs, _journal_in(folder))}
    if masked:
        predicate["masked"] = [{"name": name, "masks": masks} for name, masks in masked.items()]
    statement = {"_type": STATEMENT_TYPE, "subject": subjects, "predicateType": PREDICATE_TYPE, "predicate": predicate}
    return json.dumps(statement, indent=2) + "\n"


def audit_bundle(folder: Path) -> BundleOpinion:
    """Checks the files against the statement, and each run against its receipt. It opens nothing outside the folder."""
    digests, claims, masked = _read_statement(folder / STATEMENT)
    present = _files_in(folder)
    files = [
        CheckedFile(name, "", name, digest, _condition(folder, name, digest, present))
        for name, digest in digests.items()
    ]
    files += [CheckedFile(name, "", name, "", Condition.UNLISTED) for name in present if name not in digests]
    objections, runs = faults_of(files), {}
    receipts = sorted((int(match[1]), name) for name in present if (match := _RECEIPT_NAME.fullmatch(name)))
    for number, name in receipts:
        if condition_of(folder / name, "") is not Condition.UNREADABLE:
            try:
                runs[run_folder(number)] = of_exported_run(folder / name)
            except Problem as problem:
                objections.append(problem.reason)
    journal = _journal_in(folder)
    objections += [*objections_to(runs), *(objections_to_journal(journal, runs.values()) if journal else ())]
    if not objections and not (runs and claims == _claims(runs, journal)):
        objections.append(f"{STATEMENT} does not describe the job as its receipts and its journal do.")
    return BundleOpinion(digest_of(folder / STATEMENT), runs, files, list(dict.fromkeys(objections)), journal, masked)


def objections_to(runs: dict[str, Opinion]) -> Iterator[str]:
    """What disagrees within each run, or between a run and the one that it continues."""
    by_id = {run.run_id: (name, run) for name, run in runs.items()}
    for name, run in runs.items():
        if problem := run.audit.problem:
            yield f"{name}/{RECEIPT} disagrees at line {problem.row}: {problem.why}."
        yield from faults_of(run.files)
        header = run.audit.header
        if header and header.continues_sha256 and header.continues in by_id:
            earlier_name, earlier = by_id[header.continues]
            if earlier.sha256 != header.continues_sha256:
                yield f"{earlier_name}/{RECEIPT} differs from the receipt that {name} continued."


def objections_to_journal(journal: Journal, runs: Iterable[Opinion]) -> Iterator[str]:
    """What disagrees within it, or between it and the receipts of these runs."""
    if damage := journal.damage:
        yield f"{JOURNAL} disagrees at line {damage.row}: {damage.why}."
    noted = {
        entry.event.run: entry.event.receipt_sha256 for entry in journal.entries if isinstance(entry.event, Worked)
    }
    for run in runs:
        if noted.get(run.run_id, run.sha256) != run.sha256:
            yield f"The receipt of run {run.run_id} differs from the one that {JOURNAL} noted."


def job_in(journal: Journal, runs: Iterable[Opinion]) -> str:
    """The job of these runs, by its first run. A journal may serve several."""
    jobs = dict(journal.memory.runs)
    return next((jobs[run.run_id] for run in runs if run.run_id in jobs), "")


def covered_by(digest: str, runs: dict[str, Opinion]) -> Sequence[str]:
    """The runs that a receipt's digest vouches for: its own, and those that it continues. Oldest first."""
    covered: list[str] = []
    for name, run in reversed(runs.items()):
        if run.sha256 == digest and run.audit.header:
            covered.insert(0, name)
            digest = run.audit.header.continues_sha256
    return covered


def _journal_in(folder: Path) -> Journal | None:
    is_there = condition_of(folder / JOURNAL, "") is Condition.NOT_RECORDED
    return Journal.read((folder / JOURNAL).read_bytes()) if is_there else None


def _claims(runs: dict[str, Opinion], journal: Journal | None) -> dict[str, Any]:
    """What a policy may want to know without reading a receipt. `audit` compares it, so it is fixed for this type."""
    of_runs = [
        {
            "folder": name,
            "run_id": header.run_id,
            "started": header.started,
            "user": header.user or None,
            "host": header.host or None,
            "workspace": header.posture.workspace,
            "status": run.verdict or None,
            "receipt_sha256": run.sha256,
        }
        for name, run in runs.items()
        if (header := run.audit.header)
    ]
    if journal is None:
        return {"runs": of_runs}
    state = journal.memory.state(job_in(journal, runs.values()))
    return {"runs": of_runs, "job": {"job_state": state.value, "journal_sha256": journal.sha256}}


def _read_statement(path: Path) -> tuple[dict[str, str], Any, tuple[str, ...]]:
    """The digest of each subject, the claims about the job, and the files that were masked."""
    advice = "Name a folder that `export` wrote."
    if path.stat().st_size > LARGEST_STATEMENT:
        raise invalid(f"{path} is larger than any statement of ours.", advice)
    try:
        statement = json.loads(path.read_bytes())
        types = statement["_type"], statement["predicateType"]
        if types != (STATEMENT_TYPE, PREDICATE_TYPE):
            raise invalid(f"{path} is not a statement of type {PREDICATE_TYPE}.", "Upgrade agy-fsm, if it wrote this.")
        digests = {str(subject["name"]): str(subject["digest"]["sha256"]) for subject in statement["subject"]}
        if len(digests) < len(statement["subject"]) or not all(digests.values()):
            raise ValueError("a subject is listed twice, or has no digest")
        claims = statement["predicate"]
        compared = {"runs": claims["runs"], **({"job": claims["job"]} if "job" in claims else {})}
        return digests, compared, tuple(str(file["name"]) for file in dict(claims).get("masked", ()))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise invalid(f"{path} is damaged ({type(error).__name__}: {error}).", advice) from error


def _condition(folder: Path, name: str, digest: str, present: Sequence[str]) -> Condition:
    return condition_of(folder / name, digest) if name in present else Condition.MISSING


def _files_in(folder: Path) -> list[str]:
    """The names of all that must be a subject. A link to a folder counts as a file, and is not followed."""
    names = []
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in (*files, *links)]
        folders[:] = [name for name in folders if not name.startswith(".")]
    return sorted(name for name in names if name != STATEMENT and not _NO_EVIDENCE.fullmatch(name))
