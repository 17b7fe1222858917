"""The released commits, as programs that a test can call."""

import io
import subprocess
import sys
import tarfile
from functools import cache

from ..host import ROOT
from ..needs import need

FIRST, SECOND = "a3c6a0a", "98aa5af"


def calling(commit, tmp_path_factory):
    """The keyword arguments with which a host calls that release."""
    return {"env": {"PYTHONPATH": str(_unpacked(commit, tmp_path_factory.getbasetemp() / f"release-{commit}"))}}


@cache
def _unpacked(commit, folder):
    archive = subprocess.run(["git", "archive", commit, "agy_fsm"], cwd=ROOT, capture_output=True)
    need(archive.returncode == 0, f"a clone that has commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder
