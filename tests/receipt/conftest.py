import json

import pytest

from ..files import repository
from ..host import INIT, Host

SCHEMA = json.dumps({"type": "object", "required": ["fixed"]})


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A job with a file of every role: a run whose repair failed too, and then a resume. Change none of it."""
    host = Host(tmp_path_factory.mktemp("job"))
    repository(host.workspace, {"a.txt": "broken\n"})
    (log := host.folder / "build.log").write_text("It broke.\n")
    ending = ("say", "Done."), ("result", {"structured_output": {"fixed": True}})
    writes = ("a.txt", "half\n"), ("a.txt", "nearly\n"), ("b.txt", "more\n")
    host.script(*([INIT, ("write", *write), *ending] for write in writes))
    options = "--attach", log, "--json-schema", SCHEMA, "--verify", "git grep -q fixed", "--repair", "1"
    host.first = host.call("Fix a.txt.", "--mode", "accept-edits", *options)
    host.second = host.call("resume", host.first["run_id"], "Add b.txt.", "--no-verify")
    assert (host.first["status"], host.second["status"]) == ("VERIFY_FAILED", "SUCCESS")
    yield host
    host.close()
