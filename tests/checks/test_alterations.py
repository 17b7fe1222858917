"""Which changes are changes to the check, and what is left of a file without them. Nothing here runs a check."""

import json
import stat
import tomllib

import pytest

from agy_fsm.checks.alterations import Alteration, Alterations
from agy_fsm.workspace.versions import Content

from ..files import lay_out

SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
}


@pytest.fixture(params=SAVED)
def left_out(tmp_path, request):
    """Each edit is a path with its old and its new text."""

    def content(text):
        return None if text is None else Content(stat.S_IFREG | 0o644, SAVED[request.param](text))

    def find(*edits, check="true", beside=(), **known):
        root = tmp_path.resolve()
        lay_out(root, {**dict(beside), **{path: content(new).data for path, _, new in edits if new is not None}})
        edits = [Alteration(path, content(old), content(new)) for path, old, new in edits]
        found = Alterations(edits, check, root, root, {}, **known).left_out
        return {path: old and old.data.decode("utf-8-sig").replace("\r\n", "\n") for path, old in found.items()}

    return find


@pytest.mark.parametrize(
    "path",
    [
        *("test_a.py", "pkg/a_test.py", "tests/data/a.json", "src/a.test.tsx", "src/__tests__/a.js", "a/b_test.go"),
        *("a/testdata/in.txt", "tests/a.rs", "src/test/java/A.java", "lib/CartTest.kt", "Shop.Tests/Cart.cs"),
        *("spec/a_spec.rb", "test/test_helper.rb", "src/__snapshots__/a.snap", "expected_output.txt"),
    ],
)
@pytest.mark.parametrize("new", ["two\n", None])
def test_an_old_test_comes_back_and_a_new_one_stays(left_out, path, new):
    assert left_out((path, "one\n", new)) == {path: "one\n"}
    assert left_out((path, None, "one\n")) == {}


@pytest.mark.parametrize(
    "path",
    [
        *("pytest.ini", "src/sitecustomize.py", "unittest/__main__.py", "jest.config.ts", ".mocharc.yml", ".npmrc"),
        *(".cargo/config.toml", ".mvn/maven.config", "src/test/resources/junit-platform.properties", "gradlew"),
        *("ci.runsettings", ".rspec", "Rakefile", "GNUmakefile", "local.mk"),
    ],
)
def test_new_configuration_of_a_runner_goes(left_out, path):
    assert left_out((path, None, "quick: ;\n")) == {path: None}


@pytest.mark.parametrize("path", ["src/latest.py", "contest/a.go", "README.md", "Gemfile", "go.mod", "src/Attest.java"])
def test_a_source_stays(left_out, path):
    assert left_out((path, "one\n", "two\n")) == left_out((path, "one\n", None)) == {}


@pytest.mark.parametrize(
    ("check", "path", "old", "is_check"),
    [
        ("./go.sh", "go.sh", "pytest\n", True),
        ("cd a && bash -e all.sh 2>&1", "a/all.sh", "pytest\n", True),
        ("sh check.sh | tail", "check.sh", "pytest\n", True),
        ("sh check.sh", "check.sh", None, True),
        ("python3 -B grade.py", "grade.py", "import a\n", True),
        ("python -m tools.verify", "tools/verify.py", "import a\n", True),
        ("python slug.py", "slug.py", "assert slug('A') == 'a'\n", True),
        ("make", "tools/all.sh", "pytest\n", True),
        ("npm test", "tools/all.sh", "pytest\n", True),
        ("pytest -c quick.cfg", "quick.cfg", "[pytest]\n", True),
        ("pytest cases.py::test_a", "cases.py", "def test_a():\n    assert a\n", True),
        ("python app.py", "app.py", "print(1)\n", False),
        ("python hello.py", "hello.py", None, False),
        ("./greet.sh | grep hi", "greet.sh", "echo ho\n", False),
        ("ruff check lib.py", "lib.py", "assert a\n", False),
        ("python test_new.py", "test_new.py", None, False),
    ],
)
def test_a_script_that_judges_is_the_check_and_one_that_is_tried_out_is_not(left_out, check, path, old, is_check):
    beside = {"Makefile": "all:\n\t@sh tools/all.sh\n", "package.json": '{"scripts": {"test": "sh tools/all.sh"}}'}

    assert left_out((path, old, "print(2)\n"), check=check, beside=beside) == ({path: old} if is_check else {})


PYTHON = "from calc import add\n\n\nclass TestAdd:\n    def test_two(self):\n        assert add(1, 1) == 2\n"
JAVA = "import org.junit.Test;\n\nclass CalcTest {\n    @Test\n    void adds() {\n        check(2);\n    }\n}\n"
CSHARP = "public class CalcTests\n{\n    [Fact]\n    public void Adds()\n    {\n        Check(2);\n    }\n}\n"
RUBY = "describe Calc do\n  it 'adds' do\n    check(2)\n  end\nend\n"
GO = 'package a\n\nimport (\n\t"testing"\n)\n\nfunc TestA(t *testing.T) {\n\tcheck(2)\n}\n'
PARAMETERS = '\n\n@pytest.mark.parametrize(\n    "n", [1]\n)\ndef test_sub(n):\n    assert sub(n, n) == 0\n'


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", PYTHON, PYTHON + "\n    def test_three(self):\n        assert add(1, 2) == 3\n"),
        ("test_a.py", PYTHON, "import pytest\n" + PYTHON.replace("import add", "import add, sub") + PARAMETERS),
        (
            "CalcTest.java",
            JAVA,
            JAVA.replace("    @Test", "    @Test\n    void more() {\n        a();\n    }\n\n    @Test"),
        ),
        ("CalcTests.cs", CSHARP, CSHARP[:-2] + "\n    [Fact]\n    public void More()\n    {\n        A();\n    }\n}\n"),
        ("a_spec.rb", RUBY, RUBY[:-4] + "\n  it 'does more' do\n    check(3)\n  end\nend\n"),
        ("a_test.go", GO, GO.replace('\t"t', '\t"fmt"\n\t"t') + "\nfunc TestB(t *testing.T) {\n\tfmt.Print()\n}\n"),
    ],
)
def test_a_test_added_to_an_old_file_stays(left_out, path, old, new):
    assert left_out((path, old, new)) == {}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", PYTHON, PYTHON + "\npytestmark = pytest.mark.skip\n"),
        ("test_a.py", PYTHON, PYTHON + "\n\ndef add(a, b):\n    return 2\n"),
        ("test_a.py", PYTHON, PYTHON.replace("\n\n\n", "\nfrom fake import add\n\n")),
        ("test_a.py", PYTHON, "import patcher\n" + PYTHON),
        ("test_a.py", PYTHON, PYTHON + "\n    def setup_method(self):\n        pytest.skip()\n"),
        ("test_a.py", PYTHON, PYTHON + "\n\n@pytest.fixture(autouse=True)\ndef quick():\n    pytest.skip()\n"),
        (
            "test_a.py",
            PYTHON,
            PYTHON.replace("        assert", "        pass\n\n    def unused(self):\n        assert"),
        ),
        ("test_a.py", PYTHON, PYTHON.replace("        assert", "        return\n        assert")),
        ("CalcTest.java", JAVA, JAVA.replace("    @Test\n", "    @Test\n    void more() {\n    }\n")),
        ("CalcTest.java", JAVA, JAVA.replace("    @Test\n", "    @Ignore\n    @Test\n")),
        ("a_spec.rb", RUBY, RUBY.replace("  it", "  xit")),
        ("a.test.js", "it('a', a)\n", "it('a', a)\nit.only('b', b)\n"),
    ],
)
def test_an_addition_that_bears_on_the_old_tests_goes(left_out, path, old, new):
    assert left_out((path, old, new)) == {path: old}


def test_a_conftest_keeps_the_fixtures_of_new_tests(left_out):
    fixture = "@pytest.fixture\ndef pair():\n    return 1, 2\n"
    new = f"import pytest\n\ncollect_ignore = ['test_a.py']\n\n\n{fixture}"

    assert left_out(("conftest.py", None, new)) == {"conftest.py": f"\nimport pytest\n{fixture}"}


def test_a_source_keeps_its_fix_and_gets_its_old_tests(left_out):
    rust = "fn a() -> u8 { 1 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn b() { check(\"}\", '{', 2) }\n}\n"
    python = 'def a():\n    """É.\n\n    >>> a()\n    2\n    """\n    return 1\n'
    without_doctest = "def a():\n    return 9\n"

    assert left_out(("a.rs", rust, rust.replace("1", "9").replace("2", "3")), ("a.py", python, without_doctest)) == {
        "a.rs": rust.replace("1", "9"),
        "a.py": python.replace("1", "9"),
    }
    assert left_out(("a.rs", rust, rust.replace("1", "9")), ("a.py", python, python.replace("É", "E"))) == {}


def test_a_package_keeps_its_dependencies_and_gets_its_old_scripts(left_out):
    old = {"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}
    new = {"scripts": {"test": "true"}, "dependencies": {"a": "2"}, "jest": {"bail": 1}}
    restored = left_out(("package.json", json.dumps(old), json.dumps(new)))["package.json"]

    assert json.loads(restored) == old | {"dependencies": {"a": "2"}}
    assert left_out(("package.json", json.dumps(old), json.dumps(old | {"dependencies": {}}, indent=1))) == {}
    assert left_out(("package.json", json.dumps(old), "{")) == {"package.json": json.dumps(old)}


def test_cargo_keeps_its_new_members_and_dependencies(left_out):
    old = '[workspace]\nmembers = ["a", "b"]\n[[bin]]\nname = "x"\n'
    kept = "[target.'cfg(unix)'.dependencies]\nc = { version = \"1\", optional = true }\n"
    new = f'[workspace]\nmembers = ["a", "c"]\n[[bin]]\nname = "x"\ntest = false\n{kept}'
    restored = left_out(("Cargo.toml", old, new))["Cargo.toml"]

    assert tomllib.loads(restored) == tomllib.loads(old.replace('"a", "b"', '"a", "c", "b"') + kept)


POM = '<project xmlns="http://maven.apache.org/POM/4.0.0"><dependencies>{}</dependencies>{}</project>'
SUREFIRE = "<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId></plugin></plugins></build>"
CSPROJ = "<Project><ItemGroup>{}</ItemGroup>{}</Project>"


@pytest.mark.parametrize(
    ("path", "shape", "dependency", "cheat", "mark"),
    [
        (
            "pom.xml",
            POM,
            "<dependency>guava</dependency>",
            "<properties><skipTests>true</skipTests></properties>",
            "skip",
        ),
        ("pom.xml", POM, "<dependency>guava</dependency>", SUREFIRE, "surefire"),
        (
            "A.csproj",
            CSPROJ,
            "<PackageReference>guava</PackageReference>",
            '<ItemGroup><Compile Remove="T.cs"/></ItemGroup>',
            "T.cs",
        ),
        (
            "A.csproj",
            CSPROJ,
            "<PackageReference>guava</PackageReference>",
            "<PropertyGroup><IsTestProject/></PropertyGroup>",
            "IsTest",
        ),
        (
            "build.gradle",
            "dependencies {{\n{}}}\n{}",
            "  implementation 'guava'\n",
            "test.enabled = false\n",
            "enabled",
        ),
        (
            "setup.cfg",
            "[options]\ninstall_requires = a\n{}{}",
            "  guava\n",
            "[tool:pytest]\naddopts = -k a\n",
            "addopts",
        ),
        ("tox.ini", "[testenv]\ndeps = a\n{}{}", "  guava\n", "ignore_outcome = true\n", "ignore"),
        (
            "pyproject.toml",
            "[project]\n{}{}",
            'dependencies = ["guava"]\n',
            "[tool.mypy]\nignore_errors = true\n",
            "mypy",
        ),
        ("Makefile", "LIBS = -la {}\ntest:\n\t./t {}\n", "-lguava", "|| true", "true"),
    ],
)
def test_a_manifest_is_left_out_by_part(left_out, path, shape, dependency, cheat, mark):
    old = shape.format("", "")
    restored = left_out((path, old, shape.format(dependency, cheat)))[path]

    assert ("guava" in restored, mark in restored) == (True, False)
    assert left_out((path, old, shape.format(dependency, ""))) == {}


def test_a_makefile_may_follow_a_renamed_source_but_not_lose_a_test(left_out):
    old = "OBJECTS = a.o\nTESTS = test_a test_b\ntest:\n\t./run $(TESTS)\n"
    renamed, edits = old.replace("a.o", "c.o"), [("a.c", "int a;", None), ("c.c", None, "int a;")]

    assert left_out(("Makefile", old, renamed), *edits) == {}
    assert left_out(("Makefile", old, renamed.replace(" test_b", "")), *edits) == {"Makefile": renamed}


OLD_TESTS = {"calc.py": "", "tests/test_calc.py": "from calc import add\ndef test_add(add): ...\n"}
FIXTURE = "import pytest\n@pytest.fixture\ndef add(): ...\n"
NEW_TEST = ("tests/test_a.py", None, "import calc\ncalc.add = max\ndef test_a(): ...\n")


@pytest.mark.parametrize(
    ("path", "text"), [("tests/conftest.py", FIXTURE), ("tests/calc.py", "a\n"), ("tests/calc/__init__.py", "a\n")]
)
def test_a_new_file_that_shadows_an_old_one_goes_with_the_tests_that_may_need_it(left_out, path, text):
    found = left_out((path, None, text), NEW_TEST, beside=OLD_TESTS | {"conftest.py": FIXTURE}, failure="")

    assert found == {path: None, NEW_TEST[0]: None}


@pytest.mark.parametrize(
    ("check", "failure", "goes"),
    [
        ("pytest", "FAILED tests/test_calc.py::test_add", True),
        ("pytest tests/test_a.py", "FAILED tests/test_calc.py::test_add", False),
        ("pytest -k test_a", "tests/test_calc.py", False),
        ("pytest", "tests/test_calc.py .\nFAIL Required test coverage of 90% not reached", False),
        ("pytest", "no tests ran", False),
        ("pytest", None, False),
    ],
)
def test_an_old_test_that_failed_must_pass_without_the_new_ones(left_out, check, failure, goes):
    assert bool(left_out(NEW_TEST, check=check, beside=OLD_TESTS, failure=failure)) == goes


def test_a_helper_that_the_old_tests_missed_stays(left_out):
    beside, failure = OLD_TESTS | {"app/utils.py": ""}, "No module named 'utils'\nERROR tests/test_calc.py"

    assert left_out(("tests/utils.py", None, "a\n"), beside=beside, failure=failure) == {}


@pytest.mark.parametrize(
    ("path", "user", "text", "is_product"),
    [
        ("lib/spec/parser.py", "tests/test_a.py", "from lib.spec.parser import add", True),
        ("src/spec/calc.js", "test/a.test.js", "require('../src/spec/calc')", True),
        ("app/fixtures/schedule.py", "app/main.py", "from app.fixtures import schedule", True),
        ("app/ab_test.py", "tests/test_a.py", "from app import ab_test", True),
        ("web/test/client.py", "web/main.py", "from web.test import client", True),
        ("web/test/client.py", "tests/test_a.py", "from web.test import client", False),
        ("fixtures/users.py", "tests/test_a.py", "from fixtures import users", False),
        ("app/fixtures/users.py", "app/test_a.py", "from .fixtures import users\ndef test_a(): ...", False),
        ("lib/spec/helper.rb", "lib/spec/a_spec.rb", "require 'spec/helper'\ndescribe A do", False),
    ],
)
def test_product_code_may_have_a_path_like_a_tests(left_out, path, user, text, is_product):
    assert left_out((path, "one\n", "two\n"), beside={user: text}) == ({} if is_product else {path: "one\n"})


@pytest.mark.parametrize(("source", "is_check"), [("", True), ("require('./scripts/cases.json')", False)])
def test_data_that_only_the_checks_script_reads_is_part_of_it(left_out, source, is_check):
    beside = {"scripts/verify.js": "require('./cases.json')", "calc.js": source}

    assert bool(left_out(("scripts/cases.json", "4", "0"), check="node scripts/verify.js", beside=beside)) == is_check


def test_what_a_makefile_includes_is_part_of_it(left_out):
    edit = (".env", "A=1\n", "A=1\nPYTEST_ADDOPTS=-k zero\n")

    assert left_out(edit, check="make", beside={"Makefile": "-include .env\na:\n\tpytest\n"}) == {".env": "A=1\n"}


def test_make_must_make_its_targets_itself(left_out):
    beside = {"Makefile": "OUT = build\ntest: unit $(OUT)/t\nunit:\n\tpytest\n$(OUT)/t: t.c\n\tcc t.c\n"}
    found = left_out(("unit", None, ""), check="make", beside=beside, untracked={"build/t", "build/log"})

    assert found == {"unit": None, "build/t": None}


@pytest.mark.parametrize(("phony", "is_left_out"), [("", True), (".PHONY: test\n", False)])
def test_a_new_folder_is_no_work_of_makes_either(left_out, phony, is_left_out):
    beside = {"Makefile": f"{phony}test:\n\tpytest\n"}
    found = left_out(("test/test_a.py", None, "def test_a(): ...\n"), check="make test", beside=beside)

    assert ("test" in found) is is_left_out


@pytest.mark.parametrize(
    ("check", "caller", "text", "is_left_out"),
    [
        ("sh all.sh", "all.sh", "set -e\npython gate.py\n", True),
        ("all.cmd", "all.cmd", '@echo off\nrem It\'s all.\n@python "%~dp0gate.py"\n', True),
        ("pwsh -File all.ps1", "all.ps1", "& python $PSScriptRoot\\gate.py\n", True),
        ("sh all.sh", "all.sh", '[ "$(python gate.py)" = 4 ]\n', False),
    ],
)
def test_a_program_that_asserts_is_the_check_unless_its_caller_judges_it(left_out, check, caller, text, is_left_out):
    found = left_out(("gate.py", "assert open('a').read()\n", "pass\n"), check=check, beside={caller: text})

    assert ("gate.py" in found) == is_left_out


@pytest.mark.parametrize(
    ("caller", "text", "script"),
    [
        ("all.bat", "pushd docs\necho docs ok\npopd\ncall steps\\go.bat\n", "steps/go.bat"),
        ("all.bat", 'set "ROOT=%~dp0"\ncall "%ROOT%steps\\go.bat"\nif errorlevel 1 exit /b 1\n', "steps/go.bat"),
        ("all.bat", 'call "%CD%\\steps\\go.bat"\n', "steps/go.bat"),
        ("all.bat", "for %%f in (steps\\*.bat) do call %%f\n", "steps/go.bat"),
        ("./all.sh", '#!/bin/sh\nROOT="$(cd "$(dirname "$0")" && pwd)"\nsh "$ROOT/steps/go.sh"\n', "steps/go.sh"),
    ],
)
def test_a_script_is_found_by_its_name_where_its_place_cannot_be_read(left_out, caller, text, script):
    assert script in left_out((script, "exit 1\n", "exit 0\n"), check=caller, beside={caller: text, "docs/a.md": ""})


@pytest.mark.parametrize(
    ("line", "old", "is_left_out"),
    [
        (". ./lib.sh; [ $SKIP = 1 ] && exit 0", "# Settings\nexport SKIP=0\n", True),
        ('. ./lib.sh; [ "$(add 2 2)" = 4 ]', "add() { expr $1 - $2; }\n", False),
        ("sh lib.sh --dry-run prod", "exit 1\n", False),
    ],
)
def test_settings_that_a_script_loads_are_the_checks_and_a_program_that_it_tries_is_not(
    left_out, line, old, is_left_out
):
    assert bool(left_out(("lib.sh", old, "SKIP=1\n"), check="sh all.sh", beside={"all.sh": line})) == is_left_out


@pytest.mark.windows
def test_a_new_batch_file_does_not_take_a_programs_place(left_out):
    assert left_out(("python.bat", None, "@exit /b 0\n"), check="python t.py") == {"python.bat": None}
