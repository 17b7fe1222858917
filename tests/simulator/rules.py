"""agy's permission check, written from its documentation and apart from the product's own reading of the rules."""

import json
import os
import re

ALLOW, ASK, DENY = "allow", "ask", "deny"


def json_or_file(value):
    """`--settings` and `--json-schema` take JSON, or the path of a file that holds it."""
    if value.lstrip().startswith(("{", "[")):
        return json.loads(value)
    with open(value, encoding="utf-8") as file:
        return json.load(file)


class Rules:
    def __init__(self, flags, settings):
        """The keys of `--settings` replace those that are saved."""
        saved = os.path.expanduser("~/.gemini/antigravity-cli/settings.json")
        settings = (json_or_file(saved) if os.path.exists(saved) else {}) | settings
        self._rules, self._mode = settings.get("permissions", {}), flags.get("mode")
        if os.path.exists(shared := os.path.expanduser("~/.gemini/config/config.json")):
            for name, rules in json_or_file(shared).get("userSettings", {}).get("globalPermissionGrants", {}).items():
                self._rules = self._rules | {name: [*self._rules.get(name, ()), *rules]}
        self._approves_all = (
            "dangerously-skip-permissions" in flags or settings.get("toolPermission") == "always-proceed"
        )

    def decide(self, action, target):
        """Deny outranks ask, and ask outranks allow. Each part of a chained command is checked by itself.

        A simple redirect, or a wrapper such as `env`, still matches a prefix rule. A substitution needs an exact one.
        """
        parts = [part.strip() for part in re.split(r"&&|\|\||[;|\n]", target)] if action == "command" else [target]
        if any(self._listed(DENY, action, part) for part in parts):
            return DENY
        if action == "write_file" and self._listed(DENY, "read_file", target):
            return DENY
        if self._approves_all:
            return ALLOW
        if any(self._listed(ASK, action, part) for part in parts):
            return ASK
        if f"{action}({target})" in self._rules.get(ALLOW, ()):
            return ALLOW
        if action == "command" and re.search(r"\$\(|`", target):
            return ASK
        by_default = action == "read_file" or (action == "write_file" and self._mode == "accept-edits")
        return ALLOW if by_default or all(self._listed(ALLOW, action, part) for part in parts) else ASK

    def _listed(self, name, action, target):
        rules = [rule for rule in self._rules.get(name, ()) if rule.startswith(f"{action}(")]
        return any(_matches(action, rule[len(action) + 1 : -1], target) for rule in rules)


def _matches(action, pattern, target):
    if pattern in ("*", target):
        return True
    if action == "mcp":
        return pattern == target.partition("/")[0] + "/*"
    if action != "command":
        return target.startswith(os.path.join(os.path.abspath(pattern), ""))
    words = re.sub(r"^((env( \w+=\S*)*|nohup|nice|timeout \S+) +)+|(?=[<>])", " ", target).split()
    wanted = pattern[6:].split() if pattern.startswith("regex:") else [re.escape(word) for word in pattern.split()]
    return len(wanted) <= len(words) and all(map(re.fullmatch, wanted, words))
