"""Where a run can be."""

from enum import StrEnum


class State(StrEnum):
    PREFLIGHT = "preflight"
    PROBE = "probe"
    LAUNCHING = "launching"
    STREAMING = "streaming"
    IDLE_WARNED = "idle-warned"
    FINALIZING = "finalizing"
    RETRYING = "retrying"
    DONE = "done"


class Stage(StrEnum):
    """How far `finalizing` has come."""

    LINGER = "linger"
    TERMINATE = "terminate"
    KILL = "kill"
    INSPECT = "inspect"
    VERIFY = "verify"
    ABORT_VERIFY = "abort-verify"
    PUBLISH = "publish"


SETUP = (State.PREFLIGHT, State.PROBE)
LIVE = (State.LAUNCHING, State.STREAMING, State.IDLE_WARNED)
DRAINING = (Stage.LINGER, Stage.TERMINATE, Stage.KILL)

MEANINGS: dict[State | Stage, str] = {
    State.PREFLIGHT: "Finds agy, checks its version and the workspace's hooks, and claims the workspace.",
    State.PROBE: "Tries agy's state directory and a loopback listener, and snapshots the workspace.",
    State.LAUNCHING: "agy is started and has the prompt, but has not spoken yet.",
    State.STREAMING: "agy is working, and has sent a valid event within the idle timeout.",
    State.IDLE_WARNED: "agy has been silent for the idle timeout, and the host has been told.",
    State.FINALIZING: "The turn is over. Processes are ended, evidence is gathered, the handoff is written.",
    State.RETRYING: "The first attempt failed before it did any work. A short pause precedes the second.",
    State.DONE: "The verdict is recorded. Nothing more happens.",
    Stage.LINGER: "agy may exit by itself, and its last output is read.",
    Stage.TERMINATE: "agy's whole process tree has been asked to end.",
    Stage.KILL: "The tree did not end in time, and is killed outright.",
    Stage.INSPECT: "The workspace is compared with its snapshot, and structured output is validated.",
    Stage.VERIFY: "The `--verify` command runs.",
    Stage.ABORT_VERIFY: "The `--verify` command is being ended early.",
    Stage.PUBLISH: "The handoff is written.",
}
