"""Looking at stdin without waiting for it."""

import os
import stat
import sys
from contextlib import suppress


def has_data_waiting() -> bool:
    with suppress(OSError):
        if stat.S_ISREG((status := os.fstat(0)).st_mode):
            return status.st_size > os.lseek(0, 0, os.SEEK_CUR)
        return not os.isatty(0) and _bytes_in_pipe() > 0
    return False


if sys.platform == "win32":

    def _bytes_in_pipe() -> int:
        import _winapi
        import msvcrt

        return int(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0])

else:

    def _bytes_in_pipe() -> int:
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder)
