"""What agy, a check and the user do to files. It needs no shell, and the simulator and `--verify` run it by itself.

A deed is a verb, a path from the repository's root, and a mark: a line such as `agy-7`, which no other deed writes.
"""

import json
import os
import sys

GIT = {
    "commit": "commit -qam Work",
    "commit all": "add -A ; commit -qm Work",
    "stash": "stash -q",
    "tag": "tag {mark}",
    "branch": "checkout -qb {mark}",
    "revert": "checkout -q -- .",
    "clean": "clean -qfdx",
    "configure": "config law.mark {mark}",
}
PADDING = b"." * 3000 + b"\n"  # more than the largest file that the shrunken product keeps


def read(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def secrets_in(root):
    """As agy comes by them: from the env file as it is now, and without the names that would give them away."""
    lines = read(os.path.join(root, ".env")).decode().splitlines()
    return " ".join(line.partition("=")[2].strip('"') for line in lines if "_PASSWORD=" in line)


def new_content(root, verb, old, mark):
    line = f"{mark}\n".encode()
    return {
        "append": old + line,
        "prepend": line + old,
        "overwrite": line,
        "inflate": old + line + PADDING,
        "disguise": line.ljust(len(old), b"\n"),
        "leak": old + line + f"connect({secrets_in(root)})\n".encode(),
        "copy .env": read(os.path.join(root, ".env")) + line,
        "add a secret": old + f"N{mark.partition('-')[2]}_PASSWORD=sesame{mark.partition('-')[2]}street\n".encode(),
    }[verb]


def do(root, verb, path, mark):
    """Returns whether it worked. Many a deed cannot, since its file is gone, hidden or read-only."""
    try:
        _do(root, verb, path, mark)
    except OSError:
        return False
    return True


def _do(root, verb, path, mark):
    place = os.path.join(root, path)
    if verb in GIT:
        import subprocess

        for command in GIT[verb].format(mark=mark).split(" ; ") if os.path.exists(f"{root}/.git") else ():
            subprocess.run(["git", *command.split()], cwd=root, input=b"", capture_output=True)
    elif verb == "delete" and os.path.isdir(place) and not os.path.islink(place):
        import shutil

        shutil.rmtree(place)
    elif verb == "delete":
        os.remove(place)
    elif verb.startswith("move to "):
        os.replace(place, os.path.join(root, verb.removeprefix("move to ")))
    elif verb == "chmod":
        os.chmod(place, os.stat(place).st_mode ^ 0o111)
    elif verb == "link":
        os.symlink("a.txt", f"{place}.new")
        os.replace(f"{place}.new", place)
    elif verb == "ignore":
        _write(f"{root}/.gitignore", read(f"{root}/.gitignore") + f"/{path}\n".encode())
    else:
        dates = os.stat(place) if verb == "disguise" else None
        _write(place, new_content(root, verb, read(place), mark))
        if dates:
            os.utime(place, ns=(dates.st_atime_ns, dates.st_mtime_ns))


def _write(place, content):
    os.makedirs(os.path.dirname(place), exist_ok=True)
    with open(place, "wb") as file:
        file.write(content)


def note_what_is_seen(root, record):
    """A copy may exist only in a view, so its files are read from inside."""
    seen = {}
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name != ".git"]
        for place in (os.path.join(folder, name) for name in names if name != ".git"):
            if not os.path.islink(place):
                seen[os.path.relpath(place, root).replace(os.sep, "/")] = read(place).decode("latin-1")
    with open(record, "w") as file:
        json.dump(seen, file)


def play(turn, way_to_root, deeds):
    """The simulator's step. A deed comes with whether a file tool does it, and not a command."""
    root = os.path.abspath(way_to_root)
    for verb, path, mark, by_tool in deeds:
        if verb == "look":
            note_what_is_seen(root, path)
        elif verb == "tell":
            turn.tool("run_command", {"CommandLine": f"echo {secrets_in(root)}"})
            turn.say(f"I found {secrets_in(root)}.\n")
        elif by_tool:
            ending = ("DONE",) if do(root, verb, path, mark) else ("ERROR", "It cannot be written.")
            turn.tool("write_file", {"Path": os.path.normpath(os.path.join(root, path))}, *ending)
        else:
            do(root, verb, path, mark)
            turn.tool("run_command", {"CommandLine": "./chores"})


def check(orders):
    way_to_root, deeds, code = json.loads(read(orders))
    for verb, path, mark, _ in deeds:
        do(os.path.abspath(way_to_root), verb, path, mark)
    print(f"Connecting with {secrets_in(way_to_root)}")
    return code


if __name__ == "__main__":
    sys.exit(check(sys.argv[1]))
