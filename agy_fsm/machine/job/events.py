"""Facts that drive a job's machine. Each is recorded whole in the journal, so a field is part of its format."""

from ...frozen import Frozen

# One run's change of one file: the run's id, and the path from the repository's root.
Piece = tuple[str, str]
NO_FILE = ""  # the path of the one piece of a job that changed no file, so that it has a state too


class Transfer(Frozen):
    """The pieces that one `apply` or `undo` moved."""

    job: str
    pieces: frozenset[Piece]
    record: str = ""  # the folder with what it wrote, from the store's `runs`; empty if agy wrote them itself
    rewrites: str = ""  # and the one with what became of those files during its check


class Write(Frozen):
    """One file before and after, each by its SHA-256. Empty stands for no file."""

    path: str
    before: str = ""
    after: str = ""
    conflict: str = ""


class JobEvent(Frozen):
    job: str  # its first run

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()


class Worked(JobEvent):
    """A run has ended. In a copy the paths are that run's changes, and in the workspace they are the whole job's."""

    run: str
    isolated: bool = False
    paths: tuple[str, ...] = ()
    receipt_sha256: str = ""


class Adopted(JobEvent):
    """What a release that kept no journal had applied and undone."""

    landings: tuple[Transfer, ...] = ()
    half_done: Transfer | None = None
    check_records: tuple[str, ...] = ()


class Apply(JobEvent):
    """`apply` was called. Without paths, it is for the whole job."""

    paths: tuple[str, ...] = ()
    merge: bool = False
    check: str = ""  # masked
    check_granted_by: str = ""  # flag, human or remembered


class Undo(JobEvent):
    """`undo` was called. Without paths, it is for the whole job."""

    paths: tuple[str, ...] = ()
    partial: bool = False


class Discard(JobEvent):
    """`discard` was called."""


class Planned(JobEvent):
    """What each file must become is stored, and so is all that would be replaced. No file is written yet."""

    record: str
    record_sha256: str = ""
    files: tuple[Write, ...] = ()
    passed_over: tuple[str, ...] = ()  # the paths that `undo` cannot restore
    set_aside: tuple[str, ...] = ()  # and those whose content may be the user's, and is kept


class Done(JobEvent):
    """All the files are written, or removed."""

    still_changed: tuple[str, ...] = ()


class Checked(JobEvent):
    """The command of `apply --verify` and its process tree ended."""

    code: int | None  # None if it was stopped
    stopped_by: str = ""
    tail: str = ""
    changed: tuple[str, ...] = ()  # while it ran
    record: str = ""  # the folder that lists those changes
    rewrites: str = ""  # and the one with what became of the applied files


class Obstructed(JobEvent):
    """Something was in the way."""

    reason: str
    half_way: bool = False  # some files were written, and could not be put back


class Orphaned(JobEvent):
    """The command that was at work is gone."""


JOB_EVENTS: tuple[type[JobEvent], ...] = tuple(JobEvent.__subclasses__())
