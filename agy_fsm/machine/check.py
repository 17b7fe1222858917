"""What the runs of the `--verify` command add up to: the value of `check=`."""

from enum import StrEnum

from .run import Run


class Showing(StrEnum):
    FIXED = "fixed"
    STILL_PASSING = "still-passing"
    PASSED = "passed"
    ALTERED = "altered"
    BLIND = "blind"
    STILL_FAILING = "still-failing"
    BROKEN = "broken"
    FAILED = "failed"


def showing_of(run: Run) -> Showing | None:
    """None unless the check has a whole result for the latest turn, and we did not stop the run."""
    check = run.check
    if not check.ended or run.cause or (awaits_control(run) and check.control_passed is None):
        return None
    if not run.verified:
        return {False: Showing.STILL_FAILING, True: Showing.BROKEN, None: Showing.FAILED}[check.passed_before]
    if awaits_control(run):
        return Showing.ALTERED
    # Without a comparison, nothing shows that the check is as it was.
    is_intact = run.findings is not None and run.findings.changed is not None
    if check.passed_before is False and is_intact:
        return Showing.FIXED
    if check.read_changes is False:
        return Showing.BLIND
    return Showing.STILL_PASSING if check.passed_before and is_intact else Showing.PASSED


def awaits_control(run: Run) -> bool:
    """It passed with changes of agy's to it, and has not passed without them."""
    return run.verified and bool(run.findings and run.findings.check_changes) and not run.check.control_passed
