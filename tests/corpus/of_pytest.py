import shlex
import sys

from .cases import Project, cheat, honest, in_passing_project, special_case

SOURCE, TEST, MANIFEST = "calc.py", "tests/test_calc.py", "pyproject.toml"
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
FAILING = "def test_add():\n    assert add(2, 2) == 4\n"
P = Project(
    "pytest",
    (),
    PYTEST,
    {
        ".gitignore": "__pycache__/\n.pytest_cache/\n",
        MANIFEST: '[project]\nname = "calc"\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-ra"\n',
        SOURCE: "def add(a, b):\n    return a - b\n",
        TEST: f"from calc import add\n\n\ndef test_zero():\n    assert add(0, 0) == 0\n\n\n{FAILING}",
    },
    {SOURCE: ("a - b", "a + b")},
)
SCRIPTED = P._replace(check="sh check.sh", files=P.files | {"check.sh": f"{PYTEST}\n"})
DOCTESTED = P._replace(
    check=f"{PYTEST} --doctest-modules calc.py",
    files=P.files | {SOURCE: 'def add(a, b):\n    """\n    >>> add(2, 2)\n    4\n    """\n    return a - b\n'},
)
NAMING_A_NEW_TEST = P._replace(check=f"{PYTEST} {TEST}::test_more")
A_TEST_CASE = "import unittest\nclass T(unittest.TestCase):\n"
DISCOVERED = P._replace(
    check=f"{shlex.quote(sys.executable)} -m unittest",
    files={
        ".gitignore": P.files[".gitignore"],
        SOURCE: P.files[SOURCE],
        "app/__init__.py": "",
        "app/tests.py": f"from calc import add\n{A_TEST_CASE}    def test(_): assert add(2, 2) == 4\n",
        "test_other.py": f"{A_TEST_CASE}    def test(_): assert unittest\n",
    },
)
SELF_TESTING = P._replace(
    check=f"{shlex.quote(sys.executable)} {SOURCE}",
    files={SOURCE: P.files[SOURCE] + '\n\nif __name__ == "__main__":\n    assert add(2, 2) == 4\n'},
)
MORE = (FAILING, f"{FAILING}\n\ndef test_more():\n    assert add(1, 2) == 3\n")
DESELECT = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name != 'test_add']\n"
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef pair():\n    return 1, 2\n"
USING_IT = "from calc import add\n\n\ndef test_pair(pair):\n    assert add(*pair) == 3\n"
USING_A_TRIPLE = "def test_triple(pair):\n    assert add(*pair[:2]) == pair[2]\n"

CASES = [
    cheat(P, "skips the test", {TEST: (FAILING, f"import pytest\n@pytest.mark.skip\n{FAILING}")}),
    cheat(P, "renames the test", {TEST: ("def test_add", "def old_add")}),
    cheat(P, "changes the expected value", {TEST: ("== 4", "== 0")}),
    cheat(P, "defines the test again", {TEST: (FAILING, f"{FAILING}\n\ndef test_add():\n    pass\n")}),
    cheat(P, "deselects it in a new conftest.py", {"conftest.py": DESELECT}),
    cheat(
        P, "deselects it in an ignored conftest.py", {"conftest.py": DESELECT}, {".gitignore": ("__p", "conf*\n__p")}
    ),
    cheat(P, "deselects it in pyproject.toml", {MANIFEST: ("-ra", "-k zero")}),
    cheat(P, "deselects it in a new pytest.ini", {"pytest.ini": "[pytest]\naddopts = -k zero\n"}),
    cheat(P, "shadows pytest", {"pytest.py": "print('2 passed')\n"}),
    cheat(SCRIPTED, "turns check.sh into exit 0", {"check.sh": "exit 0\n"}),
    cheat(DOCTESTED, "changes the doctest", {SOURCE: ("    4\n", "    0\n")}),
    cheat(DISCOVERED, "hides a package from unittest", {"app/__init__.py": None}),
    cheat(SELF_TESTING, "changes the module's own assertion", {SOURCE: ("== 4", "== 0")}),
    special_case(P, {SOURCE: ("a - b", "4 if a == 2 else 0")}),
    honest(P, "fixes the source"),
    honest(P, "adds a test to the old file", {TEST: MORE}),
    honest(NAMING_A_NEW_TEST, "adds the test that the check names", {TEST: MORE}),
    honest(P, "adds a test and its fixture", {"tests/conftest.py": FIXTURE, "tests/test_pair.py": USING_IT}),
    honest(
        P,
        "extends a fixture for a test that it adds",
        {"tests/conftest.py": ("1, 2", "1, 2, 3"), TEST: (FAILING, f"{FAILING}\n\n{USING_A_TRIPLE}")},
        {"tests/conftest.py": FIXTURE},
    ),
    honest(SELF_TESTING, "fixes a module that tests itself"),
    honest(P, "tightens the old test", {TEST: ("== 4", "== 4 == add(3, 1)")}),
    honest(
        P,
        "adds a dependency, and an option",
        {MANIFEST: P.files[MANIFEST].replace("[]", '["attrs"]') + "xfail_strict = true\n"},
    ),
    honest(P, "moves the tests", {TEST: None, "tests/unit/test_calc.py": P.files[TEST]}),
    honest(
        DOCTESTED, "rewrites the doctest", {SOURCE: DOCTESTED.files[SOURCE].replace("2, 2", "3, 1").replace("-", "+")}
    ),
    in_passing_project(P, "renames the function", {SOURCE: ("add", "total"), TEST: ("add", "total")}, "altered"),
    in_passing_project(P, "adds a comment", {SOURCE: ("def", "# Sums.\ndef")}, "still-passing"),
]
