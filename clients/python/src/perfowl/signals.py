"""Seals the open runs before SIGTERM or SIGHUP ends the process, which would leave them recording.

Python runs a signal's handler only on the main thread, and only between its instructions. A call
such as `os.system` would put it off for as long as it lasts, so a thread also listens.
"""

import ctypes
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from perfowl.errors import PerfowlError
from perfowl.run import Run

_FATAL = (signal.SIGTERM, signal.SIGHUP) if os.name == "posix" else ()
_LAST_STOP_S = 10
_NO_PIPE = -1

_open_runs: set[Run] = set()
# To the listener. It is never closed, since a program may have noted it and put it back later.
_pipe = _NO_PIPE
_forking = threading.local()


@contextmanager
def stopped_by_signals(run: Run) -> Iterator[None]:
    """A program that handles or ignores a signal itself is left alone."""
    on_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in _FATAL if on_main and signal.getsignal(each) == signal.SIG_DFL]
    _open_runs.add(run)
    if caught:
        _start_listening()
    for number in caught:
        signal.signal(number, _stop_and_die)
    try:
        yield
    finally:
        _open_runs.discard(run)
        if caught:
            _stop_catching()


def _start_listening() -> None:
    global _pipe
    if _pipe == _NO_PIPE:
        reader, _pipe = os.pipe()
        os.set_blocking(_pipe, False)
        threading.Thread(target=_listen, args=[reader], name="perfowl-signals", daemon=True).start()
    _swap_wakeup_pipe(_NO_PIPE, _pipe)


def _stop_catching() -> None:
    for number in filter(_is_caught, _FATAL):
        signal.signal(number, signal.SIG_DFL)
    _swap_wakeup_pipe(_pipe, _NO_PIPE)


def _is_caught(number: int) -> bool:
    return signal.getsignal(number) is _stop_and_die


def _swap_wakeup_pipe(old: int, new: int) -> None:
    """Python writes each signal's number to one pipe. If an event loop has set that, it stays."""
    found = signal.set_wakeup_fd(new)
    if found != old:
        signal.set_wakeup_fd(found)


def _listen(reader: int) -> None:
    while numbers := os.read(reader, 1):
        if _is_caught(numbers[0]):
            _stop_and_die(numbers[0])


def _stop_and_die(number: int, frame: object = None) -> None:
    """The main thread and the listener may both get here: stopping a run twice does no harm."""

    def stop(run: Run) -> None:
        with suppress(PerfowlError):
            run.stop(by=signal.Signals(number).name)

    ctypes.CDLL(None).signal(number, None)  # SIG_DFL, which `signal` sets only on the main thread.
    # On threads of their own, since the interrupted code may hold one of gRPC's locks.
    threads = [threading.Thread(target=stop, args=[run], daemon=True) for run in list(_open_runs)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(_LAST_STOP_S)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process is not ended by the signal.


# A forked child shares the pipe, so its signals wait until it has let go of that and of the runs.
def _hold_signals() -> None:
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FATAL)


def _release_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _leave_parent() -> None:
    global _pipe
    _open_runs.clear()
    if _pipe != _NO_PIPE:
        _stop_catching()
    _pipe = _NO_PIPE


if _FATAL:
    os.register_at_fork(before=_hold_signals, after_in_child=_leave_parent)
    os.register_at_fork(after_in_parent=_release_signals, after_in_child=_release_signals)
