"""A stand-in for agy. `agy.py` is the program; `install` makes it an executable."""

import io
import os
import shlex
import sys
import zipfile
from importlib import resources
from pathlib import Path

PROGRAM = Path(__file__).with_name("agy.py")


def install(folder):
    folder.mkdir(parents=True, exist_ok=True)
    if os.name != "nt":
        (agy := folder / "agy").write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(PROGRAM)])} "$@"\n'
        )
        agy.chmod(0o755)
        return agy
    return windows_program(folder / "agy.exe", PROGRAM)


def windows_program(file, script):
    """A real .exe, made as pip makes them: its launcher, a shebang, and a zip that calls the script's `main`."""
    start = f"import sys; sys.path.append({str(script.parent)!r}); import {script.stem} as it; sys.exit(it.main())"
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as contents:
        contents.writestr("__main__.py", start)
    launcher = (resources.files("pip._vendor.distlib") / "t64.exe").read_bytes()
    file.write_bytes(launcher + f'#!"{sys.executable}" -I\n'.encode() + archive.getvalue())
    return file
