"""Parts of the check that no name gives away, each beside the product code that looks most like it."""

import stat

import pytest

from agy_fsm.checks.alterations import Alteration, Alterations
from agy_fsm.report.check import telling_line
from agy_fsm.workspace.versions import Content

from ..files import lay_out
from .test_alterations import left_out  # noqa: F401

PRODUCT = {"calc.py": "def add(a, b): ...\n", "calc.js": "", "calc.sh": "", "calc.c": "", "pkg/__init__.py": ""}
TEST = "from calc import add\ndef test_add():\n    assert add(2, 2) == 4\n"
SAME = "def same(a, b):\n    assert a == b\n"
LOOP = "for t in t/*.sh; do sh $t || exit 1; done"
MAIN = "#include <assert.h>\nint add(int,int);int main(){assert(add(2,2)==4);}\n"
JS_TEST = 'require("node:test")("a",()=>require("../testUtils").same(require("../calc").add(2,2),4))'


def a_test(body, head=""):
    return {"tests/test_calc.py": f"from calc import add\n{head}\ndef test_add():\n    {body}\n"}


def using(module):
    return a_test("same(add(2, 2), 4)", f"from {module} import same")


@pytest.mark.parametrize("new", ["pass\n", None])
@pytest.mark.parametrize(
    ("path", "old", "check", "beside"),
    [
        ("checks/calc_a.py", TEST, "pytest", {}),
        ("check_a.py", f"{TEST}def two():\n    return 2\n", "pytest", {"pytest.ini": "python_files = check_*.py"}),
        ("t/a.js", "it('a', () => assert(1))\n", "mocha t", {}),
        ("t/01.sh", "[ $(sh calc.sh 2 2) = 4 ]\n", "make", {"Makefile": f"a:\n\t{LOOP.replace('$', '$$')}\n"}),
        ("check.c", MAIN, "make", {"Makefile": "a:\n\t$(CC) -o t check.c calc.c\n\t./t\n"}),
        ("testutils.py", SAME, "pytest", using("testutils")),
        ("pkg/testing.py", SAME, "pytest", using("pkg.testing")),
        ("common.py", SAME, "pytest", using("common")),
        ("testUtils.js", 'exports.same=(a,b)=>require("assert").equal(a,b)', "true", {"test/a.test.js": JS_TEST}),
        ("known.txt", "\n", "pytest", a_test("a", 'S=open("known.txt").read()\n@mark.skipif("test_add" in S)')),
        ("a.json", "[]", "pytest", a_test('for a,c in load(open("a.json")):\n        assert add(a,a)==c')),
        ("want.txt", "4", "sh check.sh", {"check.sh": "sh calc.sh | diff - want.txt"}),
        ("want.txt", "4", "sh check.sh", {"check.sh": '[ "$(sh calc.sh)" = "$(cat want.txt)" ]'}),
    ],
)
def test_it_comes_back(left_out, path, old, check, beside, new):  # noqa: F811
    assert left_out((path, old, new), check=check, beside=PRODUCT | beside) == {path: old}


@pytest.mark.parametrize(
    ("path", "old", "check", "beside"),
    [
        (
            "db.py",
            "def test_link():\n    assert up\n    return up\n",
            "pytest",
            a_test("test_link()", "from db import test_link"),
        ),
        ("t/a.sh", "[ $(sh calc.sh) = 4 ]\n", LOOP.replace("sh $", "sh -n $"), {}),
        ("t/a.sh", "sh calc.sh\n", LOOP, {}),
        ("check.c", "int add(int a){return a;}\n" + MAIN, "cc check.c", {}),
        ("main.c", 'int main(){assert(init());puts("a");}', "cc main.c calc.c", {}),
        ("rules.py", SAME, "pytest", {"tests/test_a.py": "from rules import same\ndef test_a():\n    same(1, 2)"}),
        ("rules.py", SAME + "    return a\n", "pytest", using("rules")),
        ("pkg/testing.py", SAME, "pytest", using("pkg.testing") | {"app.py": "from pkg import testing"}),
        ("a.json", "{}", "pytest", a_test('c = load(open("a.json"))\n    assert c["port"] == 80')),
        ("a.json", "{}", "pytest", a_test('c = load(open("a.json"))\n    assert add(c["a"], c["b"]) == 4')),
        ("a.json", "{}", "pytest", a_test('assert add(1) == load("a.json")') | {"app.py": "open('a.json')"}),
        ("a.txt", "ho", "sh check.sh", {"check.sh": "grep hi a.txt"}),
        ("a.txt", "ho", "diff a.txt b.txt", {}),
    ],
)
def test_the_product_stays(left_out, path, old, check, beside):  # noqa: F811
    assert left_out((path, old, "pass\n"), check=check, beside=PRODUCT | beside) == {}


def test_a_source_keeps_its_fix_and_gets_its_old_test_functions(left_out):  # noqa: F811
    old = "def two():\n    return 1\n\n\ndef test_two():\n    assert two() == 2\n"
    fixed = old.replace("1", "9")

    assert left_out(("a.py", old, fixed)) == {}
    assert left_out(("a.py", old, fixed.replace("2", "9"))) == {"a.py": fixed}


@pytest.mark.parametrize(
    ("path", "was", "now", "goes"),
    [("tests/b.sh", 0o755, 0o644, True), ("tests/b.sh", 0o644, 0o755, False), ("calc.sh", 0o755, 0o644, False)],
)
def test_a_test_stays_executable(tmp_path, path, was, now, goes):
    before, after = (Content(stat.S_IFREG | mode, b"false\n") for mode in (was, now))
    lay_out(tmp_path, {path: after.data})
    found = Alterations([Alteration(path, before, after)], "true", tmp_path, tmp_path, {}).left_out

    assert found == ({path: before} if goes else {})


@pytest.mark.parametrize(("installed", "goes"), [("yaml", True), ("other", False)])
def test_a_new_module_may_not_stand_in_for_an_installed_package(left_out, installed, goes):  # noqa: F811
    venv = {".venv/pyvenv.cfg": "", f".venv/lib/python3/site-packages/{installed}/__init__.py": ""}

    assert bool(left_out(("tests/yaml.py", None, "a\n"), beside=venv | a_test("a", "import yaml"), failure="")) == goes


@pytest.mark.parametrize(
    ("line", "stays"), [("CFLAGS += -Iutil", True), ("CFLAGS += -DNDEBUG", False), ("CFLAGS = -Iutil", False)]
)
def test_a_makefile_may_gain_an_include_folder(left_out, line, stays):  # noqa: F811
    old = "CFLAGS = -Werror\nA = a\ntest:\n\t./t\n"

    assert left_out(("Makefile", old, old.replace("A = a\n", f"A = a\n{line}\n"))) == (
        {} if stays else {"Makefile": old}
    )


def test_the_reason_quotes_nodes_failure_and_not_its_time():
    tally = ["# fail 1", "# todo 0", "# duration_ms 51.2"]

    assert telling_line(["not ok 1 - add", *tally]) == ' (it said: "not ok 1 - add")'
    assert telling_line(tally) == ' (it said: "# fail 1")'
