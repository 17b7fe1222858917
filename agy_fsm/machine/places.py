"""Where a run can be: in one of the eight states, and within `probe` or `finalizing` at one of its stages."""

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
    """How far `probe` or `finalizing` has come."""

    TRUST = "trust"
    HOST = "host"
    COPY = "copy"
    VIEW = "view"
    REDIRECT = "redirect"
    SNAPSHOT = "snapshot"
    BASELINE = "baseline"
    ABORT_BASELINE = "abort-baseline"
    ATTRIBUTE = "attribute"
    BRIEF = "brief"
    RETRUST = "retrust"

    LINGER = "linger"
    TERMINATE = "terminate"
    KILL = "kill"
    INSPECT = "inspect"
    VERIFY = "verify"
    ABORT_VERIFY = "abort-verify"
    REINSPECT = "reinspect"
    SET_ASIDE = "set-aside"
    CONTROL = "control"
    ABORT_CONTROL = "abort-control"
    PUBLISH = "publish"
    SALVAGE = "salvage"


Place = State | Stage

_STAGES = tuple(Stage)
_FIRST_OF_FINALIZING = _STAGES.index(Stage.LINGER)
# Such a state is no place of its own: a run in it is always at one of its stages.
STAGES_OF = {State.PROBE: _STAGES[:_FIRST_OF_FINALIZING], State.FINALIZING: _STAGES[_FIRST_OF_FINALIZING:]}
_STATE_OF: dict[Place, State] = {place: state for state in State for place in STAGES_OF.get(state, (state,))}
PLACES = tuple(_STATE_OF)

# Before the first launch, where no process of the user's has run or is awaited.
SETUP = (State.PREFLIGHT, Stage.TRUST, Stage.HOST, Stage.COPY, Stage.VIEW, Stage.REDIRECT, Stage.SNAPSHOT, Stage.BRIEF)
LIVE = (State.LAUNCHING, State.STREAMING, State.IDLE_WARNED)
DRAINING = (Stage.LINGER, Stage.TERMINATE, Stage.KILL)

MEANINGS: dict[Place, str] = {
    State.PREFLIGHT: "Finds agy, checks its version, and claims the workspace.",
    State.PROBE: "Trust and the host are checked, the isolation is set up, and the check has its first run.",
    State.LAUNCHING: "agy is started and has the prompt, but has not spoken yet.",
    State.STREAMING: "agy is working, and has sent a valid event within the idle timeout.",
    State.IDLE_WARNED: "agy has been silent for the idle timeout, and the host has been told.",
    State.FINALIZING: "The turn is over. Processes are ended, evidence is gathered, the handoff is written.",
    State.RETRYING: "A short pause before another turn: the one automatic retry, or a repair.",
    State.DONE: "The verdict is recorded. Nothing more happens.",
    Stage.TRUST: "The exposed folders are searched for start-up files that agy would execute unasked.",
    Stage.HOST: "agy's state directory and a loopback listener are tried.",
    Stage.COPY: "The isolated copy is made, or that of an earlier run is taken up.",
    Stage.VIEW: "A private view is set up, if this machine allows one.",
    Stage.REDIRECT: "The copy has no view, so whatever names the workspace is pointed at the copy's own path.",
    Stage.SNAPSHOT: "The files are recorded as they are, for every later comparison.",
    Stage.BASELINE: "The `--verify` command runs before agy has changed anything.",
    Stage.ABORT_BASELINE: "That first run is being ended early.",
    Stage.ATTRIBUTE: "What that first run wrote is booked as the check's own, so that it is never taken for agy's.",
    Stage.BRIEF: "The prompt is assembled and stored.",
    Stage.RETRUST: "Before a repair, the folders are searched for start-up files that the last turn wrote.",
    Stage.LINGER: "agy may exit by itself, and its last output is read.",
    Stage.TERMINATE: "agy's whole process tree has been asked to end.",
    Stage.KILL: "The tree did not end in time, and is killed outright.",
    Stage.INSPECT: "The workspace is compared with its snapshot, and structured output is validated.",
    Stage.VERIFY: "The `--verify` command runs.",
    Stage.ABORT_VERIFY: "The `--verify` command is being ended early.",
    Stage.REINSPECT: "The workspace is compared again, for what the `--verify` command wrote.",
    Stage.SET_ASIDE: "agy has changed the check, so a throw-away workspace is made without those changes.",
    Stage.CONTROL: "The `--verify` command runs there, to show whether its pass depends on them.",
    Stage.ABORT_CONTROL: "That control run is being ended early.",
    Stage.PUBLISH: "The handoff is written.",
    Stage.SALVAGE: "The handoff could not be written, so the verdict is reported without one.",
}


def state_of(place: Place) -> State:
    return place if isinstance(place, State) else _STATE_OF[place]
