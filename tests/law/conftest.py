import pytest

from .trial import Court


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    court = Court(tmp_path_factory.mktemp("law"))
    yield court
    court.host.close()
