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


def check() -> None:
    """Wait for the work so far. After an error, reset the device and raise the first one.

    Call it inside `checked`: anywhere else an error has already ended the process.
    """
    __tracebackhide__ = True  # for pytest
    # MLIR's runners call this hook to finish tasks and device work. It may be repeated.
    _library()["__mlir_execution_engine_destroy"]()
    message = _take_error()
    if message is None:
        return
    usable = _library().cuasyncReset()
    reason = _take_error()
    raise Error(message if usable else f"{message}\n{reason}", usable)


class _Blocks:
    """Has the runtime go on after errors while any thread is inside `checked`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open = 0

    def add(self, change: int) -> None:
        with self._lock:
            self._open += change
            by_setting = os.environ.get("CUASYNC_ON_ERROR") == "continue"
            _library().cuasyncContinueOnError(self._open > 0 or by_setting)


_blocks = _Blocks()


@contextlib.contextmanager
def checked() -> Iterator[None]:
    """Keep errors from ending the process inside the block, and `check` at its end.

    An Error takes the place of the block's own exception, which it has probably caused.
    """
    __tracebackhide__ = True
    _blocks.add(1)
    interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True  # Waiting for a kernel that never ends would swallow it.
        raise
    finally:
        try:
            if not interrupted:
                check()
        finally:
            _blocks.add(-1)
