"""The names by which each ecosystem knows its tests, and the files that configure how they run."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

# fmt: off
_TEST_FILES = (
    "test_*", "*_test.*", "*_tests.*", "test.*", "tests.*", "test-*", "*-test.*", "*_unittest.*",
    "*.test.*", "*.spec.*", "*.cy.*", "*.e2e.*", "*_spec.rb", "*.bats", "*.feature", "*.t",
    *(f"{name}.{ending}" for name in ("*Test", "*Tests", "Test[A-Z]*", "*TestCase", "*IT", "*Spec", "*Specs")
      for ending in ("java", "kt", "groovy", "scala", "cs", "fs", "vb", "swift", "php")),
    "*.snap", "*.ambr", "*.golden", "*.expected", "expected*", "*[._-]expected.*", "*.approved.*", "*.verified.*",
)
_TEST_FOLDERS = re.compile(
    r"(?i)(.*[._-])?(tests?|specs?)|(unit|integration|functional|android)tests?"
    r"|e2e|cypress|testdata|fixtures|golden|expected|__(tests|snapshots|mocks|fixtures)__"
)
# A runner loads these unasked, so a new one alters the check as much as a changed one.
_RUNNER_FILES = (
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "noxfile.py", ".coveragerc", "sitecustomize.py",
    "usercustomize.py", "ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", "pylintrc", ".pylintrc",
    "pyrightconfig.json", ".pre-commit-config.yaml",
    "jest.config.*", "jest.setup.*", "vitest.*", "vite.config.*", ".mocharc*", "mocha.opts", "ava.config.*", ".taprc",
    "karma.conf.*", "playwright.config.*", "cypress.config.*", "jasmine.json", "setupTests.*", ".nycrc*", ".c8rc*",
    ".npmrc", ".yarnrc*", "bunfig.toml", "eslint.config.*", ".eslintrc*", ".eslintignore", ".prettierignore",
    "biome.json*", "turbo.json",
    ".golangci.*", "nextest.toml", "clippy.toml", ".clippy.toml", ".cargo/config", ".cargo/config.toml",
    "junit-platform.properties", "testng.xml", ".mvn/*.config", ".mvn/extensions.xml", "mvnw*", "gradlew*",
    "*.runsettings", "xunit.runner.json", "Directory.Build.rsp",
    ".rspec", ".rspec-local", ".rubocop*.yml", ".simplecov", "Rakefile", "*.rake", "phpunit.xml*",
    "justfile", "Justfile", "Taskfile.y*ml", "CTestCustom.cmake",
)
# fmt: on
_CODE = re.compile(r"\.(py|rb|[cm]?[jt]sx?|go|rs|java|kt|scala|cs|fs|swift|php|c|cc|cpp|h|hpp|sh)$")
_INSTALLED = {"node_modules", "site-packages", "__pycache__"}
_JUDGING = re.compile(r"(?i)test|check|verif|valid|spec|lint|smoke|grade|assert|(^|[^a-z])(ci|qa|run|build)([^a-z]|$)")


def is_test(path: str) -> bool:
    """A test, or the data and helpers beside it."""
    return _matches(path, _TEST_FILES) or any(map(is_test_folder, PurePosixPath(path).parts[:-1]))


def is_test_folder(name: str) -> bool:
    return bool(_TEST_FOLDERS.fullmatch(name))


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_named_as_test(path: str) -> bool:
    return _matches(path, _TEST_FILES)


def configures_a_runner(path: str) -> bool:
    return _matches(path, _RUNNER_FILES)


def is_installed(path: str) -> bool:
    """Such a file is a dependency's, whatever its name."""
    return not _INSTALLED.isdisjoint(PurePosixPath(path).parts)


def sounds_like_a_check(path: str) -> bool:
    place = PurePosixPath(path)
    return bool(_JUDGING.search(place.stem)) or place.parent.name in ("ci", ".ci")


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(f"/{path}", f"*/{each}") if "/" in each else fnmatchcase(name, each) for each in patterns)
