"""Run by TestPython, on each back end."""

import ctypes
import subprocess
import sys

import pytest

import cuasync

PTX = b""".version 7.0
.target sm_70
.address_size 64
.visible .entry crash() { trap; }
"""

library = ctypes.CDLL(cuasync.library_path())
library.mgpuModuleLoadJIT.restype = library.mgpuModuleGetFunction.restype = ctypes.c_void_p


def function(name):
    return library.mgpuModuleGetFunction(ctypes.c_void_p(library.mgpuModuleLoadJIT(PTX, 2)), name)


def launch_without_waiting():
    words = [function(b"crash"), 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]
    library.mgpuLaunchKernel(*map(ctypes.c_void_p, words))


def test_a_fault_that_nothing_waited_for_is_raised_by_its_own_block():
    for _ in range(2):
        with pytest.raises(cuasync.Error, match="crash") as raised, cuasync.checked():
            launch_without_waiting()
        assert raised.value.usable
        with cuasync.checked():
            pass


def test_the_error_replaces_the_exception_that_it_caused():
    with pytest.raises(cuasync.Error, match='no kernel "größe"') as raised, cuasync.checked():
        assert function("größe".encode())
    assert isinstance(raised.value.__context__, AssertionError)


def test_other_exceptions_pass():
    with pytest.raises(ZeroDivisionError), cuasync.checked():
        raise ZeroDivisionError


def test_a_test_can_expect_a_fault(cuasync_library):
    with pytest.raises(cuasync.Error), cuasync.checked():
        launch_without_waiting()
    launch_without_waiting()  # The fixture's own block is still open.
    with pytest.raises(cuasync.Error):
        cuasync.check()


def test_an_error_after_the_block_ends_the_process():
    program = "import ctypes, cuasync\nwith cuasync.checked(): pass\n"
    program += "ctypes.CDLL(cuasync.library_path()).mgpuSetDefaultDevice(99)"
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert child.returncode == 1 and "there is no device 99" in child.stderr
