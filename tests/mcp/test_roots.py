"""Roots as real clients spell them."""

from urllib.parse import quote

import pytest

from .session import FIX

pytestmark = [pytest.mark.posix, pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")]

SPELLINGS = {"Cursor": str, "VS Code": lambda folder: f"file://{quote(str(folder))}"}
UNREADABLE = ["", ".", "file:", "file://", "file://other-host/", "vscode-vfs://github/", "file:///c%3A/", "/\0"]


@pytest.mark.parametrize("client", SPELLINGS)
def test_a_whole_job_within_the_roots(host, connect, client, version):
    folder = host.workspace.rename(host.folder / "c: 100%41 é#")
    session = connect(version, roots=[*UNREADABLE, SPELLINGS[client](folder)])
    host.script(FIX)

    run = session.finish("delegate", workspace=str(folder), isolate=True)["run_id"]

    assert session.finish("apply", run=run)["job_state"] == "applied"
    assert (folder / "app.py").read_text() == "fixed\n"
    assert session.finish("undo", run=run)["status"] == "UNDONE"
    assert (folder / "app.py").read_text() == "broken\n"
    assert "outside the client's roots" in session.refusal("review", workspace=str(host.temp))


def test_roots_that_cannot_be_read_allow_nothing(connect, version):
    assert "None of the client's roots" in connect(version, roots=UNREADABLE).refusal("review")
