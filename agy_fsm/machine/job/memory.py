"""All that the machine remembers: which pieces there are, and which of them are in the workspace.

The jobs of one isolated copy build on each other's files, so they share one machine and one journal.
"""

from ...frozen import Frozen
from .events import Apply, Discard, Piece, Planned, Transfer, Undo
from .places import WORKING, JobPlace

Pieces = frozenset[Piece]


class JobMemory(Frozen):
    place: JobPlace = JobPlace.UNAPPLIED
    isolated: bool = False
    runs: tuple[tuple[str, str], ...] = ()  # each with its job, in the order of their ending
    pieces: Pieces = frozenset()
    landings: tuple[Transfer, ...] = ()  # what is in the workspace, oldest first
    dropped: Pieces = frozenset()

    # What an `apply` or an `undo` that stopped half-way may have moved
    half_applied: Transfer | None = None
    half_undone: Transfer | None = None

    # The latest command
    command: Apply | Undo | Discard | None = None
    chosen: Pieces = frozenset()
    plan: Planned | None = None
    rollback: Planned | None = None

    @property
    def landed(self) -> Pieces:
        return pieces_in(*self.landings)

    @property
    def doubtful(self) -> Pieces:
        return pieces_in(self.half_applied, self.half_undone)

    @property
    def waiting(self) -> Pieces:
        """The pieces that are not, or not surely, in the workspace, and can still be applied."""
        return self.pieces - self.landed - self.dropped | self.doubtful

    @property
    def maybe_landings(self) -> tuple[Transfer, ...]:
        return (*self.landings, *filter(None, [self.half_applied]))

    def own(self, job: str) -> Pieces:
        runs = {run for run, its_job in self.runs if its_job == job}
        return frozenset(piece for piece in self.pieces if piece[0] in runs)

    def to_apply(self, job: str) -> Pieces:
        """The job's waiting pieces, and those of the earlier jobs that it builds on."""
        last = self.last_run(job)
        return frozenset(piece for piece in self.waiting if piece[0] <= last)

    def to_undo(self, job: str) -> Pieces:
        """The job's pieces in the workspace, and those that its `apply` brought along."""
        brought = pieces_in(*(landing for landing in self.maybe_landings if landing.job == job))
        if not self.isolated:  # The files themselves tell: the user may have stashed the work, and brought it back.
            return self.own(job) - self.dropped
        halted = pieces_in(self.half_undone) if self.half_undone and self.half_undone.job == job else frozenset()
        return brought | halted | self.own(job) & pieces_in(*self.maybe_landings)

    def choice(self, command: Apply | Undo) -> Pieces:
        """The pieces that the command is about. `apply` also writes again what the user has since reverted."""
        pieces = self.to_undo(command.job)
        if isinstance(command, Apply):
            pieces |= self.to_apply(command.job)
        paths = set(command.paths)
        return frozenset(piece for piece in pieces if piece[1] in paths) if paths else pieces

    def last_run(self, job: str) -> str:
        return max((run for run, its_job in self.runs if its_job == job), default="")

    def state(self, job: str) -> JobPlace:
        """The `job_state` of one job. It is a place of rest."""
        if self.place in (*WORKING, JobPlace.UNFINISHED):
            return JobPlace.UNFINISHED
        own = self.own(job)
        earlier = self.to_apply(job) if own - self.dropped else frozenset()
        return self._state_of(own | earlier | self.to_undo(job))

    @property
    def place_of_rest(self) -> JobPlace:
        return JobPlace.UNFINISHED if self.half_applied or self.half_undone else self._state_of(self.pieces)

    def _state_of(self, pieces: Pieces) -> JobPlace:
        if landed := pieces & self.landed:
            return JobPlace.APPLIED if landed == pieces else JobPlace.PARTLY_APPLIED
        return JobPlace.DISCARDED if pieces and pieces <= self.dropped else JobPlace.UNAPPLIED


def pieces_in(*transfers: Transfer | None) -> Pieces:
    return frozenset(piece for transfer in transfers if transfer for piece in transfer.pieces)
