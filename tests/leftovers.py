"""What this process holds, so that a test can show that nothing was added to it."""

import gc
import os
import signal
import threading

import psutil


def holdings():
    gc.collect()
    us = psutil.Process()
    return {
        "threads": set(threading.enumerate()),
        "children": {child.pid for child in us.children()} if os.name == "posix" else None,  # zombies too
        "descriptors": [number for number in range(2048) if _is_open(number)],
        "handlers": [signal.getsignal(number) for number in signal.valid_signals()],
    }


def _is_open(descriptor):
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True
