"""Manifests that hold both a project's dependencies and the definition of its check. Only the latter is put back.

Each function takes the old text and the new one. It returns the new one itself if that defines the check as before,
and raises `ValueError` if it cannot read either.
"""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any
from xml.etree import ElementTree

# A path of keys, each a pattern. The lists of a path that ends in `+` may grow.
# fmt: off
_PACKAGE = (
    *("scripts/*", "config", "jest", "mocha", "ava", "vitest", "tap", "nyc", "c8", "eslintConfig", "eslintIgnore"),
    *("wireit", "workspaces+"),
)
_TSCONFIG = (
    *("exclude", "extends", "include+", "files+"),
    *(f"compilerOptions/{option}" for option in ("strict*", "no[A-Z]*", "skip*", "checkJs")),
)
_PYPROJECT = (
    *(f"tool/{tool}" for tool in ("pytest", "coverage", "tox", "ruff", "mypy", "*pyright", "pylint", "black", "isort")),
    *("tool/flake8", "tool/poe", "tool/taskipy", "tool/pdm/scripts", "tool/hatch/envs/*/scripts"),
    "project/entry-points/pytest11",
)
_CARGO = (
    *("test", "lib/test", "lib/doctest", "lib/harness", "bin/test", "bin/harness", "package/autotests", "profile"),
    *("lints", "features/default+", "workspace/members+", "workspace/default-members", "workspace/exclude"),
    "workspace/lints",
)
_INI = (
    *("*pytest", "flake8", "mypy*", "coverage:*", "aliases", "tox*"),
    *(f"testenv*/{key}" for key in ("command*", "ignore*", "set*env", "change*dir", "platform")),
)
# fmt: on
_XML_TAG = re.compile(r"(?i).*(test|skip|warn|runsettings|threshold).*|profiles|defaultGoal|Target|Import")
_XML_PLUGIN = re.compile(r"surefire|failsafe|jacoco|checkstyle|spotbugs|pmd|enforcer|exec|antrun")


def _in_table(
    load: Callable[[str], Any], dump: Callable[[Any], str], paths: Sequence[str], before: str, after: str
) -> str:
    try:
        old, new = load(before) if before else {}, load(after)
    except (configparser.Error, RecursionError) as error:
        raise ValueError(error) from error
    restored = new
    for path in paths:
        restored = _restored(old, restored, path.split("/"))
    return after if restored == new else dump(restored)


def _restored(old: Any, new: Any, path: list[str]) -> Any:
    if isinstance(new, list) and all(isinstance(entry, dict) for entry in new):  # such as Cargo's `[[bin]]`
        named = {entry.get("name"): entry for entry in old or () if isinstance(entry, dict)}
        return [_restored(named.get(entry.get("name")), entry, path) for entry in new]
    old, result = (old if isinstance(old, dict) else {}), dict(new if isinstance(new, dict) else {})
    for key in [key for key in {**old, **result} if fnmatchcase(key, path[0].removesuffix("+"))]:
        was, now = old.get(key), result.get(key)
        if path[1:]:
            was = _restored(was, now, path[1:])
        elif path[0].endswith("+") and isinstance(now, list) and isinstance(was or [], list):
            was = [*now, *(entry for entry in was or () if entry not in now)]
        if was is None:
            result.pop(key, None)
        else:
            result[key] = was
    return result if result or isinstance(new, dict) else new


def _toml(table: dict[str, Any], header: str = "") -> str:
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    lines = [f"{_toml_key(key)} = {_toml_value(value)}\n" for key, value in table.items() if key not in tables]
    inner = (_toml(value, f"{header}.{_toml_key(key)}".lstrip(".")) for key, value in tables.items())
    return "".join([f"[{header}]\n" if header else "", *lines, *inner])


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"(?a)[\w-]+", key) else _toml_value(key)


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_key(key)} = {_toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def _load_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _ini(sections: dict[str, dict[str, str]]) -> str:
    parser, text = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()


def in_xml(before: str, after: str) -> str:
    """Maven's and MSBuild's project files."""
    try:
        old, new = ElementTree.fromstring(before or "<Project/>"), ElementTree.fromstring(after)
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    namespace = new.tag.rpartition("}")[0].lstrip("{")
    for element in (*old.iter(), *new.iter()):
        element.tag = element.tag.rpartition("}")[2]
    if not _restore_elements(old, new):
        return after
    if namespace:
        new.set("xmlns", namespace)
    return ElementTree.tostring(new, encoding="unicode")


def _restore_elements(old: ElementTree.Element, new: ElementTree.Element) -> bool:
    """Changes `new`, and says whether it did."""
    was, now = ([child for child in parent if _defines_check(child)] for parent in (old, new))
    modules = {module.text for module in new.findall("module")}
    dropped = [module for module in old.findall("module") if module.text not in modules]
    changed = [*map(_canonical, was)] != [*map(_canonical, now)]
    for tag in ("build", "plugins", "pluginManagement", "properties", "modules", "PropertyGroup", "ItemGroup"):
        olds, news = old.findall(tag), new.findall(tag)
        for number in range(max(len(olds), len(news))):
            twin = news[number] if number < len(news) else ElementTree.Element(tag)
            if _restore_elements(olds[number] if number < len(olds) else ElementTree.Element(tag), twin):
                dropped += [] if number < len(news) else [twin]
                changed = True
    if changed:
        new[:] = [*(child for child in new if child not in now), *was]
    new.extend(dropped)
    return changed or bool(dropped)


def _defines_check(element: ElementTree.Element) -> bool:
    if element.tag == "plugin":
        return bool(_XML_PLUGIN.search(element.findtext("artifactId", ""))) or "<skip" in _canonical(element)
    is_property = bool(_XML_TAG.fullmatch(element.tag)) and not element.tag.lower().endswith("version")
    return is_property or (element.tag == "Compile" and "Remove" in element.attrib)


def _canonical(element: ElementTree.Element) -> str:
    return ElementTree.canonicalize(ElementTree.tostring(element, encoding="unicode"), strip_text=True)


_in_json = partial(_in_table, json.loads, partial(json.dumps, indent=2, ensure_ascii=False))
_in_toml = partial(_in_table, tomllib.loads, _toml)
BY_PATTERN: dict[str, Callable[[str, str], str]] = {
    "package.json": partial(_in_json, _PACKAGE),
    "tsconfig*.json": partial(_in_json, _TSCONFIG),
    "pyproject.toml": partial(_in_toml, _PYPROJECT),
    "Cargo.toml": partial(_in_toml, _CARGO),
    **dict.fromkeys(("setup.cfg", "tox.ini"), partial(_in_table, _load_ini, _ini, _INI)),
    **dict.fromkeys(("pom.xml", "*.csproj", "*.fsproj", "*.vbproj", "Directory.Build.[pt]*"), in_xml),
}
