import pytest

from agy_fsm.agy.command_lines import only_reads, redirect_targets
from agy_fsm.agy.shells import SH


@pytest.mark.parametrize(
    "line",
    [
        "ls",
        "git diff main -- src | head -n 40",
        "git status --short && git log -3; pwd\nwc -l a.txt",
        "grep -rn 'a > b; rm $(x) {' src 2>&1",
        'grep "end$" a.txt || ls $HOME',
        "cat < a.txt # > b.txt",
        "git diff --output-indicator-new=+",
        "ls missing 2>/dev/null",
        r"grep a\>b x",
    ],
)
def test_a_line_of_the_read_only_set_only_reads(line):
    assert only_reads(line, SH)
    assert redirect_targets(line, SH) == []


@pytest.mark.parametrize(
    "line",
    [
        "",
        "make",
        "lsof",
        "git branch x",
        "ls && rm a",
        "ls & rm a",
        "ls\nrm a",
        "cat a | tee b",
        "cat a>b",
        "cat <> b",
        "cat $(rm a)",
        'cat "$(rm a)"',
        "cat \"it's `rm a` o'clock\"",
        "cat `rm a`",
        "cat < `rm a`",
        "diff <(rm a) b",
        "cat <<END\n$(rm a)\nEND",
        "cat 'never closed",
        "cat >",
        "PAGER=rm git log",
        "git diff --output=a",
        "git diff '--out'put a",
        "git diff $OPTION",
        "git diff --{output=a,stat}",
        f"git log {'-1 ' * 30}--ext-diff",
    ],
)
def test_any_other_line_may_write(line):
    assert not only_reads(line, SH)


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("cat a.txt > ~/.zshrc", ["~/.zshrc"]),
        ("ls >>a 2>b; ls &> c >| d >&e 2>&1 >&- >a", ["a", "b", "c", "d", "e"]),
        ("> 'my notes'.txt cat a", ["my notes.txt"]),
        ("(cat $(ls > a)) > b", ["a", "b"]),
        ("cat > a <<'END'\n1 > 2, isn't it\nEND\nls > b", ["a", "b"]),
        ("cat <<END > a …", ["a"]),
    ],
)
def test_redirects_name_the_files_that_they_write(line, targets):
    assert redirect_targets(line, SH) == targets
