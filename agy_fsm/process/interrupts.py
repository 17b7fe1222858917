"""The ways to tell a run to stop: a signal, or the doorbell that `cancel` rings.

The doorbell is not a signal because `cancel` may run in another PID namespace, where our pid means nothing.
`on_signal` takes over the whole process's handlers for good, so only the command line calls it.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Listener = Callable[[str], None]  # is told who asked


if sys.platform == "win32":
    from . import kernel32

    _EVENT_MODIFY_STATE = 0x2
    _handlers: list[object] = []  # Windows holds only a pointer to each.

    def on_signal(listener: Listener) -> None:
        def handle(event: int) -> bool:
            listener({0: "Ctrl-C", 1: "Ctrl-Break"}.get(event, "the console closing"))
            if event > 1:  # Windows ends us once this returns, so leave the run its few seconds.
                threading.Event().wait()
            return True

        _handlers.append(kernel32.ConsoleHandler(handle))
        kernel32.add_console_handler(_handlers[-1], True)

    def ring(bell: Path) -> None:
        """Rings a run's doorbell. Raises OSError if nobody listens."""
        event = kernel32.open_event(_EVENT_MODIFY_STATE, False, _event_name(bell))
        try:
            kernel32.set_event(event)
        finally:
            kernel32.close_handle(event)

    def _event_name(bell: Path) -> str:
        return f"Global\\agy-fsm-{bell.parent.name}-{bell.name}"  # A run's folder has two bells.

    class _Wire:
        """A named event."""

        def __init__(self, bell: Path) -> None:
            self._event = kernel32.create_event(None, False, False, _event_name(bell))

        def wait(self) -> None:
            kernel32.wait_for(self._event)

        def wake(self) -> None:
            kernel32.set_event(self._event)

        def close(self) -> None:
            kernel32.close_handle(self._event)

else:

    def _stopping_signals() -> dict[int, str]:
        stopping = {signal.SIGINT, signal.SIGTERM, signal.SIGQUIT}
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Honour nohup.
            stopping.add(signal.SIGHUP)
        return {signum: signum.name for signum in stopping}

    def on_signal(listener: Listener) -> None:
        stopping = _stopping_signals()
        # A Python handler waits for the main thread to wake; the wake-up descriptor does not.
        signals, signals_end = os.pipe()
        os.set_blocking(signals_end, False)
        signal.set_wakeup_fd(signals_end, warn_on_full_buffer=False)
        for signum in stopping:
            signal.signal(signum, lambda *_: None)

        def listen() -> None:
            while True:
                if (received := os.read(signals, 1)[0]) in stopping:
                    listener(stopping[received])

        threading.Thread(target=listen, daemon=True).start()

    def ring(bell: Path) -> None:
        """Rings a run's doorbell. Raises OSError if nobody listens."""
        with open(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
            pipe.write(b"!")

    class _Wire:
        """A named pipe."""

        def __init__(self, bell: Path) -> None:
            try:
                os.mkfifo(bell, 0o600)
            except OSError:
                if bell.is_file():  # exFAT through FUSE leaves a plain file, which would seem to take a ring.
                    bell.unlink()
                raise
            self._bell, self._pipe = bell, os.open(bell, os.O_RDWR)

        def wait(self) -> None:
            os.read(self._pipe, 4096)

        def wake(self) -> None:
            os.write(self._pipe, b"!")

        def close(self) -> None:
            os.close(self._pipe)
            with suppress(OSError):
                self._bell.unlink()


class Doorbell:
    """Calls the listener, on a thread of its own, whenever `ring(path)` is called in any process.

    Raises OSError on a file system without named pipes.
    """

    def __init__(self, path: Path, listener: Listener) -> None:
        self._wire, self._listener, self._closed = _Wire(path), listener, False
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._wire.wake()
            self._thread.join()
            self._wire.close()

    def _listen(self) -> None:
        while not self._closed:
            self._wire.wait()
            if not self._closed:
                self._listener("the cancel command")
