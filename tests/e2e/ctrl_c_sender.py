"""Runs a command, and sends Ctrl-C to the console that they share once a file appears. For Windows."""

import ctypes
import os
import signal
import subprocess
import sys
import time

cue, *command = sys.argv[1:]
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # Whoever started the tests may have turned Ctrl-C off.
signal.signal(signal.SIGINT, lambda *_: None)
child = subprocess.Popen(command, stdin=0, stdout=1, stderr=2)
while not os.path.exists(cue) and child.poll() is None:
    time.sleep(0.01)
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(child.wait())
