"""What the machine asks the runner to do. The outcome of each comes back as an event."""

from enum import StrEnum


class Effect(StrEnum):
    PREFLIGHT = "make the checks"
    PROBE = "run the probes and take the snapshot"
    LAUNCH = "start agy"
    CLAIM_CONVERSATION = "lock the conversation"
    WARN_IDLE = "warn the host"
    REPORT_PROGRESS = "tell the host how long the response is"
    STOP_AGY = "ask agy's whole tree to end"
    KILL = "kill the tree outright"
    INSPECT = "compare the workspace"
    VERIFY = "run the `--verify` command"
    STOP_VERIFY = "ask that command's whole tree to end"
    REINSPECT = "compare the workspace again"
    PUBLISH = "write the handoff"
    SALVAGE = "report without a handoff"
