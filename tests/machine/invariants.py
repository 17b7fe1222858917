"""What holds of every run. Each takes a trace at its latest transition; its docstring is on the auditors' page."""

import io

from agy_fsm.machine.check import Showing, showing_of
from agy_fsm.machine.effects import Effect
from agy_fsm.machine.events import Tick
from agy_fsm.machine.facts import Capability
from agy_fsm.machine.places import LIVE, State
from agy_fsm.machine.status import Status, judge
from agy_fsm.receipt.audit import audit

from .trace import ALWAYS_BEFORE_A_LAUNCH

MOST_TICKS_TO_DONE = 12


def rules_go_where_they_say(trace):
    """A rule leaves the run at the place that the table names, and under the terms that it had."""
    assert trace.run.place is (trace.taken.rule.to or trace.before.run.place)
    assert trace.run.terms is trace.before.run.terms


def the_first_cause_stands(trace):
    """Only a rule that the table says stops the run gives it a cause, and no later one changes that."""
    if trace.run.cause != trace.before.run.cause:
        assert trace.taken.rule.stops_as
        assert not trace.before.run.cause


def timers_reach_done(trace):
    """Timers alone reach `done` from anywhere."""
    for _ in range(MOST_TICKS_TO_DONE):
        if trace.run.state is State.DONE:
            return
        later = trace.then(Tick(at=max(trace.now, trace.run.next_deadline)))
        assert later is not trace, "a deadline that fires no rule would spin the loop"
        trace = later
    raise AssertionError("the timers go round in a circle")


def nothing_leaves_done(trace):
    """Nothing leaves `done`, and no timer runs in it."""
    assert trace.before.run.state is not State.DONE
    assert (trace.run.next_deadline is None) == (trace.run.state is State.DONE)


def launches_are_safe(trace):
    """No launch comes before the probes pass, before the last tree is gone, or after a cancel; and no retry comes
    after any work."""
    if Effect.LAUNCH in trace.taken.effects:
        before = trace.before.account.after_event(trace.event, trace.run.terms)
        assert before.done >= ALWAYS_BEFORE_A_LAUNCH
        assert not before.tree_alive
        assert not before.cancelled
        assert before.inspected or not before.worked


def isolation_is_as_asked(trace):
    """Neither agy nor the check starts without the confinement that was asked for; nor, in an isolated run, without a
    copy that either covers the workspace or has been pointed at. A run that plans or hides has tried for a view."""
    if {Effect.LAUNCH, Effect.BASELINE} & set(trace.taken.effects):
        posture, account = trace.run.terms.posture, trace.account
        assert Capability.CONFINE in account.can or not posture.confine
        assert Effect.OPEN_VIEW in account.done or not (posture.read_only or posture.hide)
        assert (Effect.COPY in account.done) == posture.isolate
        assert (Effect.REDIRECT in account.done) == (posture.isolate and Capability.RELOCATE not in account.can)


def the_check_runs_first(trace):
    """Unless `--no-baseline` is given or the job is under way, `--verify` runs once before agy, after the trust check
    and the snapshot. agy starts only if it could start, when it has ended and what it wrote is booked."""
    posture, account = trace.run.terms.posture, trace.account
    if Effect.BASELINE in trace.taken.effects:
        assert {Effect.CHECK_TRUST, Effect.SNAPSHOT} <= account.done
        assert not account.cancelled
    if Effect.LAUNCH in trace.taken.effects:
        assert account.baselines == bool(posture.verify and not posture.no_baseline and not account.mid_job)
        assert (Effect.ATTRIBUTE in account.done) == bool(account.baselines)
        assert not account.check_alive
        assert not account.check_missing


def launches_are_few_and_alike(trace):
    """Repairs aside, there are at most two launches, and a resume has only one. All launches share one `--timeout`."""
    terms, account = trace.run.terms, trace.account
    assert account.launches - account.repairs <= (1 if terms.conversation or terms.continue_latest else 2)
    if Effect.LAUNCH in trace.taken.effects:
        first = next(step for step in trace.path() if step.account.launches)
        assert trace.run.turn.budget == max(1, terms.limits.timeout - (trace.now - first.now))


def repairs_are_asked_for(trace):
    """There are at most `--repair` repairs. Each follows a soft denial, or an answered turn whose check or structured
    output failed, and a new search for start-up files; and goes on in its conversation."""
    assert trace.account.repairs <= trace.run.terms.posture.repair
    if Effect.LAUNCH in trace.taken.effects and (before := trace.before.account).inspected:
        assert before.after_event(trace.event, trace.run.terms).retrusted
        assert before.denied or (before.result == "SUCCESS" and before.rejected)
        assert trace.run.turn.resumes == trace.before.run.conversation != ""


def the_budget_holds(trace):
    """Once the reported usage passes `--max-tokens`, agy is not left working, no check starts, and there is no
    `SUCCESS`."""
    if trace.account.overspent:
        assert trace.run.place not in LIVE
        assert Effect.VERIFY not in trace.taken.effects
        assert judge(trace.run) is not Status.SUCCESS


def success_has_evidence(trace):
    """No `SUCCESS` comes without a terminal result and a response; nor, if a check was asked for, without its passing
    after the last turn and a comparison after that."""
    if trace.account.handoffs and judge(trace.run) is Status.SUCCESS:
        assert trace.account.result == "SUCCESS"
        assert trace.account.responded
        assert (trace.account.verified and trace.account.rechecked) or not trace.run.terms.posture.verify


def no_pass_rests_on_an_altered_check(trace):
    """If agy changed the check, it is called `fixed`, `still-passing` or `passed` only after a control run has passed.
    If it also failed before, there is no `SUCCESS` without that, unless `--may-alter-check` was given."""
    account = trace.account
    if account.handoffs and account.verified and account.check_changed and not account.control_passed:
        assert showing_of(trace.run) in (Showing.ALTERED, None)
        if judge(trace.run) is Status.SUCCESS:
            assert showing_of(trace.run) is Showing.ALTERED
            assert trace.run.terms.posture.may_alter_check or not account.failed_before
    if account.handoffs and showing_of(trace.run) is Showing.FIXED:
        assert account.failed_before
        assert account.verified


def control_runs_are_few(trace):
    """A turn has at most one control run, and only if its check passed with changes of agy's to it. It starts in the
    throw-away workspace, and never after a cancel."""
    account = trace.account
    if Effect.CONTROL in trace.taken.effects:
        assert (account.controls, account.verified, account.check_changed) == (1, True, True)
        assert account.set_aside
        assert not account.cancelled


def idle_stops_are_announced(trace):
    """No idle stop comes without a warning first, in the same silence."""
    if trace.run.cause == Status.IDLE_TIMEOUT and not trace.before.run.cause:
        assert trace.account.warned
        assert trace.run.terms.limits.idle_grace is not None


def verification_follows_inspection(trace):
    """`--verify` runs only after the comparison of an answered turn, and never after a cancel."""
    if Effect.VERIFY in trace.taken.effects:
        assert trace.account.inspected
        assert trace.account.result == "SUCCESS"
        assert not trace.account.cancelled


def there_is_one_handoff(trace):
    """Exactly one handoff is asked for."""
    assert trace.account.handoffs in ((1,) if trace.run.state is State.DONE else (0, 1))


def the_receipt_replays(trace):
    """The receipt has one line for each transition, and its replay equals the live run."""
    receipt, transitions = b"".join(trace.receipt_pieces()), len(trace.path()) - 1
    assert receipt.partition(b"## Transitions\n\n")[2].count(b"\n") == transitions
    replayed = audit(io.BytesIO(receipt))
    assert (replayed.problem, replayed.history.run, replayed.last.number) == (None, trace.run, transitions)


def a_cut_receipt_replays(trace):
    """A receipt cut at any byte replays to an earlier point of the run."""
    *earlier, last = trace.receipt_pieces()
    whole = b"".join([*earlier, last])
    # The cuts before this line were tried at the transition before it.
    for cut in range(len(whole) - len(last) if trace.before.before else 1, len(whole)):
        replayed = audit(io.BytesIO(whole[:cut]))
        assert replayed.problem is None
        if replayed.header:
            assert replayed.history.run == (trace if cut == len(whole) - 1 else trace.before).run


OF_A_TRANSITION = (
    rules_go_where_they_say,
    the_first_cause_stands,
    nothing_leaves_done,
    launches_are_safe,
    isolation_is_as_asked,
    the_check_runs_first,
    launches_are_few_and_alike,
    repairs_are_asked_for,
    the_budget_holds,
    success_has_evidence,
    no_pass_rests_on_an_altered_check,
    control_runs_are_few,
    idle_stops_are_announced,
    verification_follows_inspection,
    there_is_one_handoff,
)
OF_A_CONFIGURATION = (timers_reach_done,)
OF_A_RECEIPT = (the_receipt_replays,)
OF_A_RECEIPT_LINE = (a_cut_receipt_replays,)
