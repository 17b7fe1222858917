"""What a run is allowed to do, and for how long. Fixed before it starts. Times are milliseconds."""

from ..frozen import Frozen
from .facts import Capability

SECOND = 1000
MINUTE = 60 * SECOND


class Posture(Frozen):
    workspace: str
    add_dirs: tuple[str, ...] = ()
    mode: str = ""
    sandbox: bool = False
    skip_permissions: bool = False
    allow: tuple[str, ...] = ()
    trust_workspace: bool = False
    scope: tuple[str, ...] = ()
    isolate: bool = False
    confine: bool = False
    hide: tuple[str, ...] = ()
    verify: str = ""
    no_baseline: bool = False
    may_alter_check: bool = False
    no_verify: bool = False  # a `resume` dropped the job's check
    repair: int = 0
    json_schema: str = ""
    model: str = ""
    effort: str = ""
    agent: str = ""
    agy_binary: str = ""

    @property
    def read_only(self) -> bool:
        return self.mode == "plan"

    @property
    def is_review(self) -> bool:
        """Plan mode, with no rule but for reading. A host may start that unasked, so it is held to reading."""
        only_reads = all(rule == "read-only" or rule.startswith("read_file(") for rule in self.allow)
        return self.read_only and only_reads and not self.skip_permissions

    @property
    def wants(self) -> frozenset[Capability]:
        """What it asks of a view."""
        asked = {
            Capability.CONFINE: self.confine or self.is_review,
            Capability.DISCARD: self.read_only,
            Capability.RELOCATE: self.isolate,
            Capability.HIDE: bool(self.hide) or self.is_review,
        }
        return frozenset(filter(asked.get, asked))


class Limits(Frozen):
    timeout: int = 120 * MINUTE
    wrapper_timeout: int = 120 * MINUTE + 30 * SECOND
    idle_timeout: int = 10 * MINUTE
    idle_grace: int | None = 5 * MINUTE
    verify_timeout: int = 10 * MINUTE
    max_tokens: int | None = None


class Terms(Frozen):
    posture: Posture
    limits: Limits = Limits()
    conversation: str = ""
    continue_latest: bool = False
    detach: bool = False

    @property
    def resumes(self) -> bool:
        return bool(self.conversation) or self.continue_latest
