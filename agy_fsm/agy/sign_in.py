"""How agy signs in, and Google's terms for doing so on a personal account. No credential is ever read."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

from .. import files
from .settings import Saved

Route = Literal["api-key", "google-cloud", "account"]

TERMS_NOTICE = (
    "On a personal Google sign-in, letting another agent drive agy can get the account suspended: Google's terms "
    "(antigravity.google/terms) and FAQ (antigravity.google/docs/faq) do not allow access through third-party tools "
    "on consumer plans. For this use, Google recommends a Gemini API key or Google Cloud."
)


def route(saved: Saved) -> Route:
    """The route that agy will take. `GEMINI_API_KEY` alone does not displace a cached sign-in; the setting does."""
    if saved.model_provider == "gemini":
        return "api-key"
    if os.environ.get("AGY_ADC_AUTH") in ("1", "true"):
        return "google-cloud"
    return "account"


def terms_acknowledged() -> bool:
    return os.path.isfile(acknowledgement_file())


def acknowledge_terms() -> Path:
    """Records that the user has read the notice, and returns where. Raises OSError if that cannot be written."""
    file = acknowledgement_file()
    files.make_folder(file.parent)
    files.write_private(file, f"{TERMS_NOTICE}\n")
    return file


def acknowledgement_file() -> Path:
    """It belongs to the user and not to a store, so it does not follow AGY_FSM_HOME."""
    return platformdirs.user_config_path("agy-fsm", appauthor=False) / "terms-acknowledged"
