import pytest
from anyio.from_thread import start_blocking_portal

from ..files import repository
from .session import MODES, Session


@pytest.fixture(params=MODES)
def version(request):
    return request.param


@pytest.fixture
def connect(host):
    """Starts a server for the host, whose workspace is a repository with a broken `app.py`."""
    repository(host.workspace, {"app.py": "broken\n", ".gitignore": ".env\n"})
    sessions = []
    with start_blocking_portal() as portal:

        def connect(*arguments, **options):
            sessions.append(Session(host, portal, *arguments, **options))
            return sessions[-1]

        yield connect
        for session in sessions:
            session.close()
