"""Which paths a run may not read: those of `--hide`, and for a review the credential stores and secret files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..agy.host import state_folder
from ..agy.permissions import parsed
from ..machine.terms import Posture
from .survey import Survey

# fmt: off
_IN_HOME = (
    ".ssh", ".gnupg", ".password-store", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token",
    ".aws", ".azure", ".oci", ".kube", ".docker/config.json", ".boto", ".s3cfg", ".terraform.d/credentials.tfrc.json",
    ".npmrc", ".yarnrc.yml", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml",
    ".m2/settings.xml", ".gradle/gradle.properties", ".composer/auth.json", ".cache/huggingface/token",
    ".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".cursor/mcp.json", ".copilot/config.json",
    ".local/share/keyrings", ".local/share/opencode/auth.json", "Library/Keychains", ".mozilla",
    ".bash_history", ".zsh_history",
)
_IN_CONFIG = (
    "gcloud", "gh", "GitHub CLI", "glab-cli", "hub", "git/credentials", "github-copilot", "cursor/auth.json", "op",
    "rclone", "doctl", "sops", "containers/auth.json", "composer/auth.json", "google-chrome", "chromium",
)
# Each of these variables moves a store. Beside it is the store's path from the variable's value.
_MOVED_BY = {
    "CLAUDE_CONFIG_DIR": ".credentials.json", "CODEX_HOME": "auth.json", "GNUPGHOME": "", "GH_CONFIG_DIR": "",
    "AWS_SHARED_CREDENTIALS_FILE": "", "AZURE_CONFIG_DIR": "", "CLOUDSDK_CONFIG": "", "KUBECONFIG": "", "NETRC": "",
    "DOCKER_CONFIG": "config.json", "CARGO_HOME": "credentials.toml",
}
# fmt: on
_NAME_WHAT_AGY_READS = ("GOOGLE_APPLICATION_CREDENTIALS", "SSL_CERT_FILE", "SSL_CERT_DIR")
_CLOUD_SIGN_IN = "application_default_credentials.json"


def hidden_paths(
    posture: Posture, survey: Survey, copies_of_secrets: Sequence[Path], needed: Sequence[Path]
) -> list[Path]:
    """The outermost of them, as real paths that exist. What is `needed` stays readable, even inside one."""
    wanted = [*map(Path, posture.hide), *copies_of_secrets]
    if posture.is_review:
        wanted += [*_credential_stores(), *survey.secret_files]
    allowed = (rule.target for rule in parsed(posture.allow) if rule.action == "read_file")
    named = (Path(posture.workspace, os.path.expanduser(path)) for path in (*allowed, *posture.add_dirs, "."))
    shown = {Path(os.path.realpath(path)) for path in (*named, *needed, *_sign_in_files())}
    parts = {part for path in _real(wanted) for part in _apart_from(path, shown)}
    return sorted(path for path in parts if parts.isdisjoint(path.parents))


def _credential_stores() -> Iterator[Path]:
    yield from (Path.home() / name for name in _IN_HOME)
    yield from (folder / name for folder in _config_folders() for name in _IN_CONFIG)
    for variable, name in _MOVED_BY.items():
        yield from (Path(value, name) for value in os.environ.get(variable, "").split(os.pathsep) if value)


def _config_folders() -> list[Path]:
    return [Path.home() / ".config", *_named_by(("XDG_CONFIG_HOME", "APPDATA"))]


def _sign_in_files() -> Iterator[Path]:
    yield from (state_folder().parent, state_folder(), *_named_by(_NAME_WHAT_AGY_READS))
    if os.environ.get("AGY_ADC_AUTH"):
        gcloud = [*(folder / "gcloud" for folder in _config_folders()), *_named_by(("CLOUDSDK_CONFIG",))]
        yield from (folder / _CLOUD_SIGN_IN for folder in gcloud)


def _named_by(variables: Iterable[str]) -> list[Path]:
    return [Path(value) for value in map(os.environ.get, variables) if value]


def _real(paths: Iterable[Path]) -> Iterator[Path]:
    """A store is often switched off by a link to /dev/null, which must stay as it is."""
    return (Path(os.path.realpath(path)) for path in paths if os.path.isfile(path) or os.path.isdir(path))


def _apart_from(path: Path, shown: set[Path]) -> Iterator[Path]:
    """The path; or if something in it is shown, all the rest of it."""
    if not any(other.is_relative_to(path) for other in shown):
        yield path
    elif path not in shown:
        with suppress(OSError):
            for child in path.iterdir():
                if not child.is_symlink():
                    yield from _apart_from(child, shown)
