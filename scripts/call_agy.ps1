# Finds a Python for call_agy.py, which does the rest. It has no param block, so that every argument stays as typed.
$self = Get-Item -LiteralPath $PSCommandPath -Force
while ($self.LinkType -eq 'SymbolicLink') {
    $self = Get-Item -LiteralPath ([IO.Path]::Combine($self.DirectoryName, @($self.Target)[0])) -Force
}
$root = $self.Directory.Parent.FullName
$launcher = [IO.Path]::Combine($self.DirectoryName, 'call_agy.py')

$mark = [IO.Path]::Combine($root, '.agy-fsm-python')
$paths = @(if ([IO.File]::Exists($mark)) { [IO.File]::ReadAllLines($mark)[0] })
$paths += '.venv/Scripts/python.exe', '.venv/bin/python' | ForEach-Object { [IO.Path]::Combine($root, $_) }
# Windows has stubs of these names in WindowsApps that only open its store, so those come last.
$found = @(Get-Command py, python3, python -CommandType Application -ErrorAction Ignore | ForEach-Object Source)
$paths += @($found -notmatch 'WindowsApps') + $found
$python = $paths | Where-Object { [IO.File]::Exists($_) } | Select-Object -First 1
if (-not $python) {
    [Console]::Error.WriteLine('call_agy: no Python is on PATH. Install Python 3.11 or newer.')
    exit 3
}

# Windows PowerShell drops quotes and empty strings from a program's arguments, so they travel as JSON.
$words = @($args | ForEach-Object { $_ -join ',' })
$utf8 = New-Object Text.UTF8Encoding $false
$before = $global:OutputEncoding, [Console]::OutputEncoding
$ErrorActionPreference = 'Continue'
$PSNativeCommandUseErrorActionPreference = $false
try {
    $env:CALL_AGY_ARGUMENTS = ConvertTo-Json -InputObject $words -Compress
    $global:OutputEncoding = $utf8
    try { [Console]::OutputEncoding = $utf8 } catch [IO.IOException] { <# There is no console. #> }
    # Naming the pipeline's variable outright would make `pwsh -File` read its stdin to the end first.
    $piped = @(if ($MyInvocation.ExpectingInput -and $MyInvocation.Line) { Get-Variable input -ValueOnly | ForEach-Object { $_ } })
    if ($piped.Count) { $piped | & $python $launcher } else { & $python $launcher }
} finally {
    $env:CALL_AGY_ARGUMENTS = $null
    $global:OutputEncoding = $before[0]
    try { [Console]::OutputEncoding = $before[1] } catch [IO.IOException] { <# There is no console. #> }
}
exit $LASTEXITCODE
