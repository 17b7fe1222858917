"""Making the commands that we start hear every signal, however we were started ourselves."""

import os
import signal


def pass_on_no_deafness():
    """`nohup` and `&` make us ignore signals, and a child inherits that. It does not inherit a handler."""
    if os.name == "posix":
        for signum in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            if signal.getsignal(signum) == signal.SIG_IGN:
                signal.signal(signum, lambda *_: None)
