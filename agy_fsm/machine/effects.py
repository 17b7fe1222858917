"""What the machine asks the runner to do. The outcome of each comes back as an event."""

from enum import StrEnum


class Effect(StrEnum):
    PREFLIGHT = "make the checks"
    CHECK_TRUST = "look for start-up files"
    CHECK_HOST = "try what agy needs of the host"
    COPY = "make the copy"
    OPEN_VIEW = "set up the view"
    REDIRECT = "ready the copy for use at its own path"
    SNAPSHOT = "take the snapshot"
    BASELINE = "run the `--verify` command a first time"
    ATTRIBUTE = "book what that command wrote"
    BRIEF = "assemble the prompt"
    RECHECK_TRUST = "look for start-up files where agy has worked"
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
