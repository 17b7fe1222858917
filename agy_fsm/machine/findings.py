"""What the workspace and the structured output looked like after a turn, or after its check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    """The changes are those of the job so far. Each list is a sample, since the receipt records this whole."""

    changed: int | None = None
    unknown_because: str = ""
    paths: tuple[str, ...] = ()
    diffstat: tuple[str, ...] = ()
    patch_path: str = ""
    patch_sha256: str = ""
    out_of_scope: tuple[str, ...] = ()
    # What plan mode forbids, as far as this run did it: its changes of files, ignored files and git's state.
    changed_by_agy: tuple[str, ...] = ()
    changed_by_check: tuple[str, ...] = ()
    changed_by_others: tuple[str, ...] = ()
    git_changed: tuple[str, ...] = ()
    ignored_changed: tuple[str, ...] = ()
    # Completed writes that the comparison could not see, by where they landed.
    ignored_writes: tuple[str, ...] = ()
    outside_writes: tuple[str, ...] = ()
    # Those of the writes that break plan mode or a scope; and those that escaped an isolated copy.
    stray_writes: tuple[str, ...] = ()
    original_writes: tuple[str, ...] = ()
    original_changed: bool = False
    discarded_writes: tuple[str, ...] = ()  # by a private view
    overlapping_runs: tuple[str, ...] = ()
    # A guard had to rest on a comparison that began and then failed.
    comparison_failed: bool = False
    structured_output_path: str = ""
    schema_error: str = ""
