"""Where a run can be: in one of the eight states, and within `finalizing` at one of its stages."""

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
    REINSPECT = "reinspect"
    PUBLISH = "publish"
    SALVAGE = "salvage"


Place = State | Stage

# `finalizing` is no place of its own: a run in that state is always at one of the stages.
PLACES: tuple[Place, ...] = tuple(
    place for state in State for place in (tuple(Stage) if state is State.FINALIZING else (state,))
)
SETUP = (State.PREFLIGHT, State.PROBE)
LIVE = (State.LAUNCHING, State.STREAMING, State.IDLE_WARNED)
DRAINING = (Stage.LINGER, Stage.TERMINATE, Stage.KILL)

MEANINGS: dict[Place, str] = {
    State.PREFLIGHT: "Finds agy, checks its version and the workspace's hooks, and claims the workspace.",
    State.PROBE: "Tries agy's state directory and a loopback listener, sets up where agy works, and snapshots it.",
    State.LAUNCHING: "agy is started and has the prompt, but has not spoken yet.",
    State.STREAMING: "agy is working, and has sent a valid event within the idle timeout.",
    State.IDLE_WARNED: "agy has been silent for the idle timeout, and the host has been told.",
    State.FINALIZING: "The turn is over. Processes are ended, evidence is gathered, the handoff is written.",
    State.RETRYING: "A short pause before another turn: the one automatic retry, or a repair.",
    State.DONE: "The verdict is recorded. Nothing more happens.",
    Stage.LINGER: "agy may exit by itself, and its last output is read.",
    Stage.TERMINATE: "agy's whole process tree has been asked to end.",
    Stage.KILL: "The tree did not end in time, and is killed outright.",
    Stage.INSPECT: "The workspace is compared with its snapshot, and structured output is validated.",
    Stage.VERIFY: "The `--verify` command runs.",
    Stage.ABORT_VERIFY: "The `--verify` command is being ended early.",
    Stage.REINSPECT: "The workspace is compared again, for what the `--verify` command wrote.",
    Stage.PUBLISH: "The handoff is written.",
    Stage.SALVAGE: "The handoff could not be written, so the verdict is reported without one.",
}


def state_of(place: Place) -> State:
    return place if isinstance(place, State) else State.FINALIZING
