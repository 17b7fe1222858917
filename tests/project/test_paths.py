"""Which spellings are one place. Each test asks the disk that it runs on what it should find."""

import os
from pathlib import Path

import pytest

from agy_fsm import paths

from ..files import lay_out

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.fixture
def project(tmp_path):
    lay_out(project := paths.real(tmp_path) / "My Project", {"Src/Button.js": "", f"{COMPOSED}/menu": ""})
    return project


@pytest.mark.parametrize("spelling", ["src/button.JS", "SRC/Button.js", f"{DECOMPOSED}/menu", "CAF\u00c9/menu"])
def test_a_spelling_is_the_listed_one_exactly_if_the_disk_finds_it(project, spelling):
    listed = f"{COMPOSED}/menu" if spelling.endswith("menu") else "Src/Button.js"
    found = (project / spelling).exists()

    assert paths.real(project / spelling).as_posix() == f"{project.as_posix()}/{listed if found else spelling}"
    assert paths.Spellings(project).of(spelling) == (listed if found else spelling)
    differing = {spelling: listed} if found else {}
    assert paths.Spellings(project).differing([spelling, listed, "Src/gone"]) == differing
    assert paths.is_same(project / spelling, project / listed) == found


def test_what_does_not_exist_yet_lies_below_what_does(project):
    other_case = project.with_name("my project")

    assert paths.ignores_case(project) == other_case.exists()
    assert paths.relative(other_case / "New/File", project) == ("New/File" if other_case.exists() else None)
    assert paths.relative(project / "Src/../..", project) is None
    assert paths.relative(project.with_name("My Project 2"), project) is None


@pytest.mark.links
def test_a_link_leads_to_its_place_unless_the_link_itself_is_meant(project):
    (link := project.with_name("link")).symlink_to(project)
    (project / "out").symlink_to(project.parent)

    assert paths.relative(link / "Src", project) == paths.relative(project / "Src", link) == "Src"
    assert not paths.is_within(project / "out", project)
    assert paths.real_entry(link / "out") == project / "out"
    assert (paths.is_real_folder(project), paths.is_real_folder(link)) == (True, False)


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/a%20b", "/home/a b"),
        ("file://localhost/home/a", "/home/a"),
        ("file:/home/a", "/home/a"),
        ("file:///c%3A/work", "c:/work"),
        ("FILE:///C:/work", "C:/work"),
        ("file://server/share/a", "//server/share/a"),
    ],
)
def test_a_uri_names_a_path(uri, path):
    assert paths.typed(uri) == path


def spellings_on_windows(place):
    drive, rest = place.drive[0], place.as_posix()[2:]
    native = str(place)
    slashed = [f"{drive}:{rest}", f"/{drive.lower()}{rest}", f"/mnt/{drive.lower()}{rest}", f"/cygdrive/{drive}{rest}"]
    return [native, native.swapcase(), native.replace("\\", "\\\\"), f"\\\\?\\{native}", *slashed]


@pytest.mark.windows
def test_every_spelling_of_a_drive_is_one_place(project):
    for spelling in [*spellings_on_windows(project), f"/{project.as_posix()}", project.as_uri()]:
        assert str(paths.real(paths.typed(spelling))) == str(project), spelling
    assert (paths.unlimited(project) / "Src/Button.js").is_file()
    assert str(paths.unlimited(Path(r"\\server\share\a"))) == r"\\?\UNC\server\share\a"


def test_a_text_mentions_a_folder_in_any_spelling_that_leads_there(project, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(project.parent))
    (project / "Src/My Project").mkdir()
    meant = {str(project), "~/My Project", f"{project}/../My Project"}
    meant |= set(spellings_on_windows(project) if os.name == "nt" else ())
    meant |= {other for other in [str(project.with_name("MY PROJECT"))] if os.path.exists(other)}
    others = [project.with_name("MY PROJECT"), project / "Src/My Project", "/elsewhere/My Project", "a/My Project"]

    text = " and ".join(f"see {path}/Src," for path in (*meant, *others))

    assert paths.mentions(project, text) == meant
