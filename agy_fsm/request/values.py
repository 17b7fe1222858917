"""The options of a run as they were typed, and the request that they amount to."""

from dataclasses import dataclass

from ..machine.terms import Terms


class InvalidRequest(Exception):
    def __init__(self, reason: str, advice: str = "Correct the command; --help lists its options.") -> None:
        super().__init__(reason)
        self.advice = advice


@dataclass(frozen=True)
class Options:
    """None means that the option was not given."""

    workspace: str = "."
    hints: tuple[str, ...] = ()
    add_dirs: tuple[str, ...] = ()
    mode: str | None = None
    sandbox: bool = False
    skip_permissions: bool = False
    allow: tuple[str, ...] = ()
    trust_workspace: bool = False
    scope: tuple[str, ...] = ()
    isolate: bool = False
    verify: str | None = None
    json_schema: str | None = None
    model: str | None = None
    effort: str | None = None
    agent: str | None = None
    agy_binary: str | None = None
    conversation: str | None = None
    continue_latest: bool = False
    timeout: str | None = None
    wrapper_timeout: str | None = None
    idle_timeout: str | None = None
    idle_grace: str | None = None
    verify_timeout: str | None = None
    output: str | None = None
    raw_output: str | None = None
    force: bool = False


@dataclass(frozen=True)
class Request:
    task: str
    terms: Terms
    hints: tuple[str, ...] = ()
    workspace_as_typed: str = ""  # absolute, with its links unresolved
    output: str = ""
    raw_output: str = ""
    force: bool = False
    copy: str = ""  # the workspace's place in the isolated copy that a resumed run goes on in
    warnings: tuple[tuple[str, str], ...] = ()
