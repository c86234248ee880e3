"""Use libcuasync.so from MLIR's Python bindings, with its errors as exceptions.

Give `library_path()` to an ExecutionEngine, and invoke it inside `with checked():`.
"""

import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Iterator
from pathlib import Path

__all__ = ["Error", "check", "checked", "library_path"]

_MESSAGE_BYTES = 16384


class Error(RuntimeError):
    """A kernel's fault, or a call that failed.

    `usable` is False if the device could not be reset, so that only a new process can use it.
    """

    def __init__(self, message: str, usable: bool = True) -> None:
        super().__init__(message)
        self.usable = usable


def library_path() -> str:
    """Return the path of libcuasync.so, for an ExecutionEngine's shared_libs."""
    # The module is installed in PREFIX/lib/python, and in a checkout it lies in python.
    above = Path(__file__).resolve().parents[2]
    for folder in above, above / "build" / "lib":
        if (path := folder / "libcuasync.so").is_file():
            return str(path)
    raise FileNotFoundError(
        f"libcuasync.so is not in {above}; run make build or make install, "
        "and link to this module instead of copying it"
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(library_path())
    library.cuasyncContinueOnError.argtypes = [ctypes.c_bool]
    library.cuasyncTakeError.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
    library.cuasyncTakeError.restype = ctypes.c_bool
    library.cuasyncReset.restype = ctypes.c_bool
    return library


def _take_error() -> str | None:
    text = ctypes.create_string_buffer(_MESSAGE_BYTES)
    taken = _library().cuasyncTakeError(text, len(text))
    return text.value.decode(errors="replace") if taken else None


class _Blocks:
    """The threads that are inside `checked`, and the errors that they have yet to raise.

    The library keeps one error for the whole process, and does not know whose work caused it.
    So each of these threads raises it. A reset would take away memory that the others are
    using, so it is left to the last of them.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depths: dict[int, int] = {}
        self._errors: dict[int, str] = {}
        self._needs_reset = False

    def enter(self, thread: int) -> None:
        with self._lock:
            self._nest(thread, 1)

    def leave(self, thread: int) -> None:
        with self._lock:
            self._nest(thread, -1)

    def collect(self, thread: int, *, leave: bool) -> Error | None:
        """Wait for the work so far, and return the thread's error."""
        try:
            # MLIR's runners call this hook to finish tasks and device work. It may be repeated.
            _library()["__mlir_execution_engine_destroy"]()
        except KeyboardInterrupt:
            if leave:
                self.leave(thread)
            raise
        with self._lock:  # One hold for both steps, so that some thread finds itself the last.
            try:
                return self._own_error(thread)
            finally:
                if leave:
                    self._nest(thread, -1)

    def _nest(self, thread: int, change: int) -> None:
        self._depths[thread] = self._depths.get(thread, 0) + change
        if not self._depths[thread]:
            del self._depths[thread]
            self._errors.pop(thread, None)
        by_setting = os.environ.get("CUASYNC_ON_ERROR") == "continue"
        _library().cuasyncContinueOnError(bool(self._depths) or by_setting)

    def _own_error(self, thread: int) -> Error | None:
        threads = {thread, *self._depths}
        if (taken := _take_error()) is not None:
            self._errors = dict.fromkeys(threads, taken) | self._errors
            self._needs_reset = True
        message = self._errors.pop(thread, None)
        if self._needs_reset and len(threads) == 1:
            self._needs_reset = False
            usable, reason = _library().cuasyncReset(), _take_error()
            if not usable:
                return Error("\n".join(filter(None, [message, reason])), usable=False)
        return None if message is None else Error(message)


_blocks = _Blocks()


def check() -> None:
    """Wait for the work so far. After an error, reset the device and raise the first one.

    Call it inside `checked`: anywhere else an error has already ended the process.
    """
    __tracebackhide__ = True  # for pytest
    if error := _blocks.collect(threading.get_ident(), leave=False):
        raise error


@contextlib.contextmanager
def checked() -> Iterator[None]:
    """Keep errors from ending the process inside the block, and `check` at its end.

    An Error takes the place of the block's own exception, which it has probably caused.
    If several threads are inside such blocks, each raises the error, and the last resets.
    """
    __tracebackhide__ = True
    thread = threading.get_ident()  # A block in a generator may end in another.
    _blocks.enter(thread)
    interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True  # Waiting for a kernel that never ends would swallow it.
        raise
    finally:
        if interrupted:
            _blocks.leave(thread)
        elif error := _blocks.collect(thread, leave=True):
            raise error
