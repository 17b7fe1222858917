"""What the rules do: each returns the next run and its effects. Each docstring goes in the auditors' table."""

from dataclasses import replace

from . import evidence
from .effects import Command, Effect, Spawn
from .events import Activity, Answered, Diagnosed, Event, Exited, Failed, Inspected, Reaped, Verified
from .facts import Findings, Sign
from .run import PROGRESS_INTERVAL, RETRY_PAUSE, STAGE_LIMITS, Evidence, Run
from .states import LIVE, Stage
from .status import Status
from .verdict import otherwise_successful

Outcome = tuple[Run, tuple[Effect, ...]]

ON_ENTERING = {
    Stage.TERMINATE: Command.TERMINATE,
    Stage.KILL: Command.KILL,
    Stage.INSPECT: Command.INSPECT,
    Stage.VERIFY: Command.VERIFY,
    Stage.ABORT_VERIFY: Command.TERMINATE,
    Stage.PUBLISH: Command.PUBLISH,
}


def record(run: Run, event: Event) -> Outcome:
    """Only record it."""
    return run, ()


# Getting agy started


def probe(run: Run, event: Event) -> Outcome:
    """Run the probes and take the snapshot."""
    return run, (Command.PROBE,)


def launch(run: Run, event: Event) -> Outcome:
    """Start the clock, and start agy with the whole of `--timeout`."""
    return relaunch(replace(run, first_launch_at=event.at), event)


def relaunch(run: Run, event: Event) -> Outcome:
    """Start agy again, with the same posture and what is left of `--timeout`."""
    run = replace(run, launches=run.launches + 1, evidence=Evidence(), signalled=False)
    return _renew(run, event), (Spawn(run.terms.posture, max(1, run.budget_left(event.at))),)


def claim_conversation(run: Run, event: Event) -> Outcome:
    """Lock the conversation."""
    return run, (Command.CLAIM_CONVERSATION,)


# While agy works


def renew(run: Run, event: Activity) -> Outcome:
    """Note the evidence, and renew the idle deadline."""
    if event.text and run.progress_due is None:
        run = replace(run, progress_due=event.at + PROGRESS_INTERVAL)
    return note_activity(_renew(run, event), event)


def report_progress(run: Run, event: Event) -> Outcome:
    """Tell the host how long the response is."""
    return replace(run, progress_due=None), (Command.REPORT_PROGRESS,)


def warn_idle(run: Run, event: Event) -> Outcome:
    """Warn the host, and start `--idle-grace` unless it is off."""
    grace = run.terms.limits.idle_grace
    return replace(run, deadline=None if grace is None else event.at + grace), (Command.WARN_IDLE,)


def note_activity(run: Run, event: Activity) -> Outcome:
    """Note the evidence."""
    return replace(run, evidence=evidence.with_activity(run.evidence, event)), ()


def note_diagnostic(run: Run, event: Diagnosed) -> Outcome:
    """Note its signs, apart from agy's echo of our own signal."""
    return replace(run, evidence=evidence.with_diagnostic(run.evidence, event, run.signalled)), ()


def note_stray_conversation(run: Run, event: Event) -> Outcome:
    """Note that agy ran in another conversation."""
    return replace(run, evidence=evidence.with_signs(run.evidence, Sign.CONVERSATION_MISSING)), ()


def note_result(run: Run, event: Answered) -> Outcome:
    """Take it as the turn's result."""
    return replace(run, evidence=evidence.with_result(run.evidence, event)), ()


def note_late_result(run: Run, event: Answered) -> Outcome:
    """Count it as evidence of work, and as nothing else."""
    return replace(run, evidence=evidence.with_late_result(run.evidence, event)), ()


def note_exit(run: Run, event: Exited) -> Outcome:
    """Note the exit code, unless our signal caused it."""
    if run.signalled:
        return run, ()
    return replace(run, evidence=replace(run.evidence, exit_code=event.code)), ()


# Ending the turn


def await_exit(run: Run, event: Answered) -> Outcome:
    """Take it as the turn's result, and give agy time to exit."""
    return _enter(Stage.LINGER, note_result(run, event)[0], event)


def await_output(run: Run, event: Exited) -> Outcome:
    """Note the exit code, and read what is still in the pipes."""
    return _enter(Stage.LINGER, note_exit(run, event)[0], event)


def stop_as_timeout(run: Run, event: Event) -> Outcome:
    """Wind down as `TIMEOUT`."""
    return _wind_down(Status.TIMEOUT, run, event)


def stop_as_idle(run: Run, event: Event) -> Outcome:
    """Wind down as `IDLE_TIMEOUT`."""
    return _wind_down(Status.IDLE_TIMEOUT, run, event)


def stop_as_interrupted(run: Run, event: Event) -> Outcome:
    """Wind down as `INTERRUPTED`."""
    return _wind_down(Status.INTERRUPTED, run, event)


def stop_as_signed_out(run: Run, event: Event) -> Outcome:
    """Wind down as `AUTH_REQUIRED`."""
    return _wind_down(Status.AUTH_REQUIRED, run, event)


def stop_as_not_found(run: Run, event: Event) -> Outcome:
    """Wind down as `CONVERSATION_NOT_FOUND`."""
    return _wind_down(Status.CONVERSATION_NOT_FOUND, run, event)


def stop_as_failed(run: Run, event: Failed) -> Outcome:
    """Wind down with the status that the failure names."""
    return _wind_down(event.status, run, event)


# The stages of finalizing


def note_cancel(run: Run, event: Event) -> Outcome:
    """Rule out a retry and a verification."""
    return replace(run, cancelled=True), ()


def note_failure(run: Run, event: Failed) -> Outcome:
    """Take its status, unless an earlier cause stands."""
    return replace(run, cause=run.cause or event.status), ()


def terminate(run: Run, event: Event) -> Outcome:
    """Ask agy's whole tree to end."""
    return _enter(Stage.TERMINATE, replace(run, signalled=True), event)


def stop_lingering(run: Run, event: Event) -> Outcome:
    """Ask agy's whole tree to end now; rule out a retry and a verification."""
    return terminate(replace(run, cancelled=True), event)


def kill(run: Run, event: Event) -> Outcome:
    """Kill the tree outright."""
    return _enter(Stage.KILL, run, event)


def pause(run: Run, event: Event) -> Outcome:
    """Pause before the second attempt."""
    return replace(run, stage=None, deadline=event.at + RETRY_PAUSE), ()


def inspect(run: Run, event: Reaped) -> Outcome:
    """Compare the workspace."""
    return _enter(Stage.INSPECT, replace(run, survivors=bool(event.survivors)), event)


def inspect_anyway(run: Run, event: Event) -> Outcome:
    """Note that processes may survive, and compare the workspace."""
    return _enter(Stage.INSPECT, replace(run, survivors=True), event)


def verify(run: Run, event: Inspected) -> Outcome:
    """Run the `--verify` command."""
    return _enter(Stage.VERIFY, replace(run, findings=event.findings), event)


def publish_unverified(run: Run, event: Inspected) -> Outcome:
    """Write the handoff. A verification that a cancel skipped makes the run `INTERRUPTED`."""
    if run.terms.posture.verify and otherwise_successful(run, event.findings):
        run = replace(run, cause=Status.INTERRUPTED)
    return _enter(Stage.PUBLISH, replace(run, findings=event.findings), event)


def publish_uninspected(run: Run, event: Event) -> Outcome:
    """Write the handoff, with the changes unknown."""
    findings = Findings(unknown_because="the comparison ran out of time")
    return _enter(Stage.PUBLISH, replace(run, findings=findings), event)


def abort_verify(run: Run, event: Event) -> Outcome:
    """End the `--verify` command's tree; it has failed."""
    return _enter(Stage.ABORT_VERIFY, run, event)


def interrupt_verify(run: Run, event: Event) -> Outcome:
    """End the `--verify` command's tree, as `INTERRUPTED`."""
    return abort_verify(replace(run, cause=run.cause or Status.INTERRUPTED), event)


def publish_verified(run: Run, event: Verified) -> Outcome:
    """Write the handoff. Only exit code 0, in time, passes."""
    return _enter(Stage.PUBLISH, replace(run, verified=run.stage is Stage.VERIFY and event.code == 0), event)


def kill_and_publish(run: Run, event: Event) -> Outcome:
    """Kill the `--verify` command's tree outright, and write the handoff."""
    run, effects = _enter(Stage.PUBLISH, replace(run, survivors=True), event)
    return run, (Command.KILL, *effects)


def finish(run: Run, event: Event) -> Outcome:
    """Clear the timers."""
    return replace(run, stage=None, deadline=None), ()


def _renew(run: Run, event: Event) -> Run:
    return replace(run, deadline=event.at + run.terms.limits.idle_timeout)


def _wind_down(cause: Status, run: Run, event: Event) -> Outcome:
    """Enter `finalizing` at the first stage that has anything to do."""
    run = replace(run, cause=cause)
    if run.state in LIVE:
        return terminate(run, event)
    return _enter(Stage.INSPECT if run.launches else Stage.PUBLISH, run, event)


def _enter(stage: Stage, run: Run, event: Event) -> Outcome:
    limit = STAGE_LIMITS.get(stage, run.terms.limits.verify_timeout)
    effects = (ON_ENTERING[stage],) if stage in ON_ENTERING else ()
    return replace(run, stage=stage, deadline=event.at + limit), effects
