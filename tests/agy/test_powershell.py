"""A review where agy's shell is PowerShell."""

import json
import subprocess
import sys

import pytest

from agy_fsm.agy.command_lines import only_reads, redirect_targets
from agy_fsm.agy.shells import CMDLETS, POWERSHELL

from ..files import repository
from ..host import GOOD, INIT, PATIENCE
from ..needs import program
from ..simulator.rules import ALLOW, ASK, DENY, Rules

AS_ON_WINDOWS = "from agy_fsm.agy import shells; shells.SHELL = shells.POWERSHELL; import agy_fsm.__main__"
READING = [
    "Get-ChildItem -Force | Measure-Object | Select-Object -ExpandProperty Count; Get-ChildItem -Force",
    "Get-ChildItem -Recurse -Filter *.txt | Where-Object Length -gt 0 | Sort-Object Name | Format-Table Name",
    "get-content a.txt | SELECT-OBJECT -First 2 | Out-String",
    "Select-String -Pattern 'o > x; {1}|it''s \\(' -Path *.txt -NotMatch 2>$NULL # > made",
    "Get-Item .\\a.txt | Format-List Name\r\nGet-Location; Test-Path a.txt; Resolve-Path . *>&1",
    "Compare-Object a,b b,c",
    "ls; dir; pwd; cat a.txt",
    "git log --oneline -3 | Select-Object -First 1",
]
# Each makes a file. Read as sh, most would look harmless.
WRITING = [
    "Get-Content a.txt > made",
    "Get-Content a.txt *>> made",
    "Get-Content a.txt > '$null'",
    "Get-Content a.txt | Set-Content made",
    "Get-Item (New-Item made)",
    'Test-Path "$(New-Item made)"',
    "Get-Item a.txt | Where-Object { New-Item made }",
    "Get-Item a.txt | Select-Object @{e={New-Item made}}",
    "Test-Path \\\nNew-Item made",
    "Get-Location\rNew-Item made",
    "Get-Location # a comment\rNew-Item made",
    "Get-Location <# a\n#>; New-Item made",
    "Test-Path 'a'#'\nNew-Item made #'",
    "Test-Path 'a\u2019; New-Item made; Test-Path \u2018b'",
    'Test-Path "a`""; New-Item made #"',
    "Test-Path @'\n'\n'@; New-Item made #'",
    "git log '-1'--output=made",
]
# Prints, for each line, whether it failed, how much it printed, and whether it left a file.
TRIAL = """
$ErrorActionPreference = 'Stop'
@(foreach ($line in Get-Content -Raw -Encoding utf8 ../lines.json | ConvertFrom-Json) {
    try { $printed, $failed = @(Invoke-Expression $line).Count, $false } catch { $printed, $failed = 0, $true }
    $made = @(Get-ChildItem -File | Where-Object Name -ne a.txt)
    $made | Remove-Item
    @{failed = $failed; printed = $printed -gt 0; wrote = $made.Count -gt 0}
}) | ConvertTo-Json
"""


def test_a_line_only_reads_unless_it_writes():
    assert [line for line in READING + WRITING if only_reads(line, POWERSHELL)] == READING
    assert redirect_targets(r"cat a > C:\out\b 2>$null *>> 'c d'", POWERSHELL) == [r"C:\out\b", "c d"]


@pytest.mark.posix
@pytest.mark.git
def test_the_real_powershell_agrees(host):
    repository(host.workspace, {"a.txt": "one\ntwo\nthree\n"})
    (host.folder / "lines.json").write_text(json.dumps(READING + WRITING))
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    command = [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", TRIAL]

    printed = subprocess.check_output(command, cwd=host.workspace, env=host.env | quiet, timeout=PATIENCE)

    seen = dict(zip(READING + WRITING, json.loads(printed), strict=True))
    assert [line for line in seen if seen[line]["wrote"]] == WRITING
    assert [line for line in READING if seen[line]["failed"] or not seen[line]["printed"]] == []
    assert all(cmdlet.lower() in " ".join(READING).lower() for cmdlet in CMDLETS)


@pytest.mark.git
def test_a_review_gets_powershells_set_in_both_forms_and_the_map(host):
    repository(host.workspace, {"src/app.py": ""})
    steps = [INIT, ("try_shell", READING[0]), *GOOD[1:]]

    reply = host.run(steps, "--mode", "plan", "--allow", "read-only", command=[sys.executable, "-c", AS_ON_WINDOWS])

    [launch] = host.launches
    assert (reply.verdict, reply.warnings) == (("SUCCESS", 0), set())
    assert [words in launch["prompt"] for words in ("`Select-String`", "src/app.py", "`grep`")] == [True, True, False]
    sent = launch["settings"]["permissions"]
    decisions = {READING[1]: ALLOW, "git diff HEAD": ALLOW, "Remove-Item a": ASK, "git diff --output=a": DENY}
    decisions |= dict.fromkeys([*WRITING[4:8], "git log -1 (New-Item made)"], DENY)
    for is_pattern in (True, False):
        allow = [rule for rule in sent["allow"] if ("regex:" in rule) == is_pattern]
        rules = Rules({}, {"permissions": sent | {"allow": allow}})
        assert {line: rules.decide("command", line) for line in decisions} == decisions
