"""`apply`: writing a job's changes into the workspace. Any run of a job names the whole job."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...jobs.advice import call_for, ending_of_check
from ...jobs.apply import Application
from ...jobs.description import shown
from ...jobs.transfers import set_aside_folder
from ...machine.job.events import Apply, Checked, Undo
from ...machine.job.places import JobPlace
from ...machine.status import Status
from ...machine.terms import SECOND
from ...machine.warnings import Warn
from ...masking import mask
from ...problem import call_on, invalid
from ...report.outcomes import exit_code
from ...request import parsers
from ...request.values import Caller
from ...runner.observer import Observer
from ...text import Next, counted, one_line, sample, shortened
from ..operation import JobCommand, did, some
from ..reply import Reply, verb

OUTPUT_LINES = 20  # of a check that failed


@verb
def apply(
    run: str,
    verify: str | None = None,
    merge: bool = False,
    paths: Sequence[str] = (),
    cwd: Path | None = None,
    caller: Caller | None = None,
    observer: Observer | None = None,
) -> Reply:
    """Writes the job's changes, or those of `paths`. If `verify` then fails in the workspace, they are put back."""
    if verify is not None and (not verify.strip() or "\0" in verify):
        raise invalid("--verify needs a command.")
    parsers.check(parsers.Given("--verify", verify or ""))
    granted_by = (caller or Caller()).granted_by.get(f"verify={verify}", "flag") if verify else ""
    with JobCommand(run, caller, observer) as held:
        job = held.job
        chosen = held.paths(paths, cwd, job.memory.to_apply(job.id), private=False)
        held.accept(command := Apply(job.id, chosen, merge, mask(verify or ""), granted_by))
        seconds = job.last.history.run.terms.limits.verify_timeout / SECOND  # as long as the run's own check had
        application = Application(job, command, partial(held.check.run, verify or "", seconds), held.is_stopped)
        held.carry_out(command, application.effects)
        if application.checked and application.checked.code != 0:
            return _rolled_back(held, application, application.checked, replace(command, check=verify or ""))
        return _applied(held, application, command)


def _applied(held: JobCommand, application: Application, command: Apply) -> Reply:
    job, written, conflicts = held.job, application.written, application.conflicts
    reason = did("Applied", written, "apply") + (" The check passed." if application.checked else "")
    if job.state is JobPlace.PARTLY_APPLIED:
        reason += " The rest of the job is not applied."
    reason += _left_behind(application)
    if written and job.last.status is not Status.SUCCESS:
        reason += f" The job had ended as {job.last.status}."
    elif written and command.paths and job.last.posture.verify and not application.checked:
        reason += " The job's check passed on all of its changes together, and has not run on this part."
    undo = call_for(Undo(job.id, command.paths), held.run_id, job.root)
    step = Next("To reverse this:", undo) if written else Next()
    needs_packages = bool(application.left_in_copy.packages) and not application.check_installed
    if needs_packages:
        again = call_for(Apply(job.id, command.paths, check=job.last.posture.verify), held.run_id, job.root)
        install = "Install the project's dependencies in the workspace, as its own tool does"
        step = Next(f"{install}; then check again:", again) if job.last.posture.verify else Next(f"{install}.")
    if conflicts:
        reason += f" Conflicts remain in {sample(list(conflicts))}."
        step = Next("Resolve each conflict; or to reverse all of this:", undo)
    if application.check_wrote:
        reason += f" Changed during the check: {sample(application.check_wrote)}."
    aside = set_aside_folder(job)
    warnings = {Warn.VERIFY_WROTE: application.check_did_more_than_build, Warn.PACKAGES_CHANGED: needs_packages}
    keys = held.keys(
        changed_files=len(written),
        set_aside=str(aside) if aside.exists() else "",
        conflict=some([f"{path}: {what}" for path, what in conflicts.items()]),
        left_in_copy=[*map(one_line, application.left_in_copy.lines)] or "",
        warnings=",".join(warning.code for warning, is_due in warnings.items() if is_due),
        reason=reason + (" What was overwritten or removed meanwhile is kept at set_aside." if aside.exists() else ""),
        next=step,
        status="APPLIED",
    )
    return Reply(keys)


def _left_behind(application: Application) -> str:
    left, said = application.left_in_copy, ""
    if left.data:
        said += f" Left in the copy, since git ignores them: {sample(left.data)}."
    if commits := left.commits:
        said += f" Commits that are not in the patch stay in the copy: {sample(commits)}."
    if left.work:
        said += f" The copy, {left.root}, is kept until `discard`."
    if left.packages and not application.check_installed:
        checked = ", and the check ran on those" if application.checked else ""
        said += (
            f" The installed packages that the job changed stayed in the copy ({sample(left.packages)}),"
            f" so the workspace still has the old ones{checked}."
        )
    if application.not_written_again:
        said += f" Not written again, since no patch holds them: {sample(application.not_written_again)}."
    return said


def _rolled_back(held: JobCommand, application: Application, checked: Checked, command: Apply) -> Reply:
    job, written = held.job, application.written
    lines = [line for line in checked.tail.splitlines() if line.strip()]
    said = f" ({shortened(lines[-1], 200)})" if lines else ""
    outcome = f"{counted(len(written), 'file')} put back" if written else "there was nothing to put back"
    reason = f"In the workspace, the --verify command {ending_of_check(checked)}{said}; {outcome}."
    if application.check_wrote:
        reason += f" Changed during the check, and left so: {sample(application.check_wrote)}."
    if application.destroyed:
        reason += " Their old content is kept at set_aside."
    if application.set_aside:
        names = [shown(path, job.last.job_changes.changes) for path in application.set_aside]
        reason += f" What was written to {sample(names)} during the check is kept at set_aside."
    advice = "The job's work does not pass in the workspace as it is now. Start a new run on this failure; its patch:"
    status, step = Status.VERIFY_FAILED, Next(advice, call_on("diff", held.run_id))
    if checked.code is None and held.check.stopped_by:
        status, step = Status.INTERRUPTED, Next("To try again:", call_for(command, held.run_id, job.root))
    keys = held.keys(
        changed_files=0,
        set_aside=some(sorted(str(copy) for copy in set_aside_folder(job).rglob("*") if copy.is_file())),
        still_changed=some(application.check_wrote),
        verify_output=lines[-OUTPUT_LINES:] or "",
        warnings=Warn.VERIFY_WROTE.code if application.check_did_more_than_build or application.set_aside else "",
        reason=reason,
        next=step,
        status=status,
    )
    return Reply(keys, exit_code(status))
