"""Being root or an ordinary user, whichever the tests run as. Each is a prefix for a command."""

import os
import shlex
import sys

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# It owns the files that we own, and has no capability.
ORDINARY = ["unshare", "--user", "--map-user=1234", "--map-group=1234"] if IS_ROOT else []
ROOT = [] if IS_ROOT else ["unshare", "--user", "--map-root-user"]
# As in a container, it keeps every right to files, and may not mount.
ROOT_IN_A_CONTAINER = [*ROOT, "setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
USERS = {"root": ROOT, "ordinary": ORDINARY}


def after_mounting(script, user):
    """Runs the script as root in a mount namespace of its own, and then the command there as that user."""
    identity = ["unshare", "--user", "--map-user=1234", "--map-group=1234"] if user == "ordinary" else []
    return [*ROOT, "unshare", "--mount", "sh", "-ec", f'{script}\nexec {shlex.join(identity)} "$@"', "sh"]


# SIOCSIFFLAGS with IFF_UP, so that no program for networks has to be installed.
_LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"


def offline(user):
    """Runs the command as that user in an empty network namespace."""
    return [*ROOT, "unshare", "--net", *after_mounting(shlex.join([sys.executable, "-c", _LOOPBACK_UP]), user)]
