"""The ways to tell a run to stop: a signal, or the doorbell that `cancel` rings.

The doorbell is not a signal because `cancel` may run in another PID namespace, where our pid means nothing.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

Listener = Callable[[str], None]

if sys.platform == "win32":
    from . import win32

    _EVENT_MODIFY_STATE = 0x2
    _handlers: list[object] = []  # Windows holds only a pointer to each.

    def on_signal(listener: Listener) -> None:
        def handle(event: int) -> bool:
            listener({0: "Ctrl-C", 1: "Ctrl-Break"}.get(event, "the console closing"))
            if event > 1:  # Windows ends us once this returns, so leave the run its few seconds.
                threading.Event().wait()
            return True

        _handlers.append(win32.ConsoleHandler(handle))
        win32.add_console_handler(_handlers[-1], True)

    def on_ring(bell: Path, listener: Listener) -> None:
        event = win32.create_event(None, True, False, _event_name(bell))

        def listen() -> None:
            win32.wait_for(event)
            listener("the cancel command")

        threading.Thread(target=listen, daemon=True).start()

    def ring(bell: Path) -> None:
        """Raises OSError if nobody listens."""
        win32.set_event(win32.open_event(_EVENT_MODIFY_STATE, False, _event_name(bell)))

    def _event_name(bell: Path) -> str:
        return f"Global\\agy-fsm-{bell.parent.name}"

else:

    def on_signal(listener: Listener) -> None:
        # A Python handler waits for the main thread to wake; the wake-up descriptor does not.
        signals, signals_end = os.pipe()
        os.set_blocking(signals_end, False)
        signal.set_wakeup_fd(signals_end, warn_on_full_buffer=False)
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
            if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # Honour nohup.
                signal.signal(signum, lambda *_: None)
        _listen(signals, lambda byte: listener(signal.Signals(byte).name))

    def on_ring(bell: Path, listener: Listener) -> None:
        os.mkfifo(bell, 0o600)
        _listen(os.open(bell, os.O_RDWR), lambda _: listener("the cancel command"))

    def ring(bell: Path) -> None:
        """Raises OSError if nobody listens."""
        with open(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
            pipe.write(b"!")

    def _listen(pipe: int, deliver: Callable[[int], None]) -> None:
        def listen() -> None:
            while True:
                deliver(os.read(pipe, 1)[0])

        threading.Thread(target=listen, daemon=True).start()
