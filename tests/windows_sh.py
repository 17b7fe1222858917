"""Stands in for `cmd.exe` in the tests that are marked `sh`, so that their steps and checks run on Windows too.

On Windows itself it calls the `sh` that comes with git. Under Wine it calls the machine's own, for which Wine cannot
wait, so input, output and the exit code travel in files. There it is git's `sh` as well, and `git` is the Windows one.
"""

import _winapi
import ctypes
import os
import re
import shlex
import sys
import time

kernel32 = ctypes.WinDLL("kernel32")
WINDOWS_PATH = re.compile(r"""(['"])([A-Z]:[\\/][^'"]*)\1|(\b[A-Z]:[\\/][^'"\s;]*|[\w./]+\.exe\b)""")
# The file `alive` goes when this process does, however it ends. The shell and all that it started then go too.
# Python under Wine cannot have a file of Linux's as a standard stream, so each goes through a pipe.
SCRIPT = """
export PATH=/usr/bin:/bin HOME={home} WINEPATH={path}
export TMPDIR="${{WINE_TMPDIR:-/tmp}}"  # where Wine looks for its server
(while test -e {files}.alive; do sleep 0.05; done; kill -KILL 0) &
git() {{ setarch -R wine {git} "$@"; }}
run() {{ cat {files}.input | (cd {folder} && eval {command}); echo $? >{files}.draft; }}
{{ run {arguments} 2>&1 >&3 3>&- | cat >{files}.errors; }} 3>&1 | cat >{files}.output
cat {files}.draft >{files}.code
wait
"""


def command_given():
    kernel32.GetCommandLineW.restype = ctypes.c_wchar_p
    return re.search(r'(?s) /c "(.*)"$', kernel32.GetCommandLineW())[1]


def on_linux(path):
    kernel32.wine_get_unix_file_name.restype = ctypes.c_char_p
    if found := kernel32.wine_get_unix_file_name(path):
        return found.decode().split("/dosdevices/z:")[-1]
    return f"{on_linux(os.path.dirname(path))}/{os.path.basename(path)}"


def with_paths(command, spelt, starter=""):
    def replacement(found):
        quote, path = found[1] or "", found[2] or found[3]
        return f"{starter * path.endswith('.exe')}{quote}{spelt(path) if os.path.isabs(path) else path}{quote}"

    return WINDOWS_PATH.sub(replacement, command)


def run(*words):
    import subprocess

    return subprocess.call(words)


def run_beside_wine(command, *arguments, given=b""):
    files = os.path.join(os.path.dirname(sys.argv[0]), os.urandom(8).hex())
    git = next(filter(os.path.exists, (os.path.join(folder, "git.exe") for folder in os.get_exec_path())), files)
    words = {"home": os.environ["USERPROFILE"], "folder": os.getcwd(), "files": files, "git": git}
    words = {name: on_linux(path) for name, path in words.items()}
    words |= {"command": with_paths(command, on_linux, "setarch -R wine "), "path": os.environ["PATH"]}
    script = SCRIPT.format(arguments=shlex.join(arguments), **{name: shlex.quote(word) for name, word in words.items()})
    os.open(f"{files}.alive", os.O_CREAT | os.O_TEMPORARY)
    for suffix, content in {"sh": script.encode(), "input": given, "output": b"", "errors": b"", "code": b""}.items():
        with open(f"{files}.{suffix}", "wb") as file:
            file.write(content)
    with open(f"{files}.code") as ending, open(f"{files}.output", "rb") as out, open(f"{files}.errors", "rb") as errors:
        line = f'setsid sh "{words["files"]}.sh"'
        _winapi.CreateProcess(r"Z:\usr\bin\setsid", line, None, None, 0, 0, None, None, None)
        while True:
            code = ending.read()
            for source, sink in ((out, sys.stdout), (errors, sys.stderr)):
                sink.buffer.write(source.read())
                sink.flush()
            if code:
                return int(code)
            time.sleep(0.01)


def serve_git(first, *rest):
    """Git gives a script and its arguments, or `-c`, a command, its name and its arguments."""
    if first not in ("-c", "-ec"):
        return run_beside_wine('. "$@"', on_linux(first), *rest)
    if re.match(r"git-\w+-pack ", rest[0]):  # The two talk in turns, which files cannot carry.
        return run("git", *shlex.split(rest[0].removeprefix("git-")))
    command = "set -e; " * (first == "-ec") + rest[0]
    return run_beside_wine(command, *rest[2:], given=b"" if rest[2:] else sys.stdin.buffer.read())


def main():
    if not hasattr(kernel32, "wine_get_unix_file_name"):
        return run("sh", "-c", with_paths(command_given(), lambda path: path.replace("\\", "/")))
    return run_beside_wine(command_given()) if "/c" in sys.argv[1:4] else serve_git(*sys.argv[1:])
