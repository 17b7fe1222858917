"""A request: a task, and all that its options amount to once they are checked."""

from dataclasses import field

from ..frozen import Frozen
from ..machine.terms import Terms


class Attachment(Frozen):
    """Material for agy to read, such as a diff or a log."""

    name: str
    text: str
    is_masked: bool = False


class Caller(Frozen):
    """Who asks for a run, for its receipt."""

    host: str = ""  # by default, the program that started ours
    # How each grant that was no flag was given. A key is an option's name, or `name=value` for one of its values.
    granted_by: dict[str, str] = field(default_factory=dict)
    # It has told the host that this review can only read, so one that cannot be confined must not start.
    promised_confinement: bool = False


class Request(Frozen):
    task: str
    terms: Terms
    hints: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    base: str = ""  # of a review of changes
    output: str = ""
    raw_output: str = ""
    force: bool = False
    dry_run: bool = False

    caller: Caller = field(default_factory=Caller)
    workspace_as_typed: str = ""  # absolute, with its links unresolved
    warnings: tuple[tuple[str, str], ...] = ()
    # Of a resumed run:
    continues: str = ""
    continues_sha256: str = ""
    job: str = ""  # empty if it begins a new one
    copy: str = ""  # the workspace's place in the isolated copy that it goes on in
