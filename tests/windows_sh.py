"""Stands in for `cmd.exe` in the tests that are marked `sh`, so that their steps and checks run on Windows too.

On Windows itself it calls the `sh` that comes with git. Under Wine it calls the machine's own, for which Wine cannot
wait, so the output and the exit code come back in files. `git` is the Windows one there too.
"""

import _winapi
import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time

kernel32 = ctypes.WinDLL("kernel32")


def command_given():
    kernel32.GetCommandLineW.restype = ctypes.c_wchar_p
    return re.search(r'(?s) /c "(.*)"$', kernel32.GetCommandLineW())[1]


def on_linux(path):
    kernel32.wine_get_unix_file_name.restype = ctypes.c_char_p
    if found := kernel32.wine_get_unix_file_name(path):
        return found.decode()
    return f"{on_linux(os.path.dirname(path))}/{os.path.basename(path)}"


def run_beside_wine(command):
    command = re.sub(r"""\b[A-Z]:[\\/][^'"\s]*""", lambda path: on_linux(path[0]), command)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(os.environ["COMSPEC"]), ignore_cleanup_errors=True) as folder:
        files = shlex.quote(on_linux(folder))
        script = f"""
            export PATH=/usr/bin:/bin HOME={shlex.quote(on_linux(os.environ["USERPROFILE"]))}
            git() {{ setarch -R wine git.exe "$@"; }}
            (cd {shlex.quote(on_linux(os.getcwd()))} && eval {shlex.quote(command)}) </dev/null >{files}/output 2>&1
            echo $? >{files}/draft && mv {files}/draft {files}/code
        """
        with open(os.path.join(folder, "script"), "wb") as file:
            file.write(script.encode())
        _winapi.CreateProcess(r"Z:\bin\sh", f'sh "{on_linux(file.name)}"', None, None, 0, 0, None, None, None)
        while not os.path.exists(code := os.path.join(folder, "code")):
            time.sleep(0.02)
        with open(os.path.join(folder, "output"), "rb") as output, open(code) as number:
            sys.stdout.buffer.write(output.read())
            return int(number.read())


if hasattr(kernel32, "wine_get_unix_file_name"):
    sys.exit(run_beside_wine(command_given()))
sys.exit(subprocess.call([shutil.which("sh"), "-c", command_given()]))
