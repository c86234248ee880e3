"""Run by TestPython, on each back end."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cuasync

PTX = b""".version 7.0
.target sm_70
.address_size 64
.visible .entry crash() { trap; }
"""

library = ctypes.CDLL(cuasync.library_path())
library.mgpuModuleLoadJIT.restype = library.mgpuModuleGetFunction.restype = ctypes.c_void_p
library.mgpuMemAlloc.restype = ctypes.c_void_p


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


def in_a_block_of_another_thread(work=lambda: None):
    with ThreadPoolExecutor() as pool:
        return pool.submit(cuasync.checked()(work)).exception()


@pytest.mark.parametrize("mistake", [launch_without_waiting, lambda: function(b"absent")])
def test_another_thread_does_not_take_an_error_away(mistake):
    with pytest.raises(cuasync.Error) as raised, cuasync.checked():
        mistake()
        other = in_a_block_of_another_thread()
    assert str(other) == str(raised.value)
    assert in_a_block_of_another_thread() is None


def test_the_last_thread_resets():
    with pytest.raises(cuasync.Error), cuasync.checked():
        shared = ctypes.c_int.from_address(library.mgpuMemAlloc(4, None, True))
        shared.value = 7
        first = in_a_block_of_another_thread(launch_without_waiting)
        later = in_a_block_of_another_thread()
        kept = shared.value
    assert kept == 7 and "crash" in str(first) and "crash" in str(later)
    assert in_a_block_of_another_thread() is None


def test_a_block_may_end_in_another_thread():
    block = cuasync.checked()
    block.__enter__()
    launch_without_waiting()
    with ThreadPoolExecutor() as pool:
        assert "crash" in str(pool.submit(block.__exit__, None, None, None).exception())
    assert in_a_block_of_another_thread() is None


def test_an_error_after_the_block_ends_the_process():
    program = "import ctypes, cuasync\nwith cuasync.checked(): pass\n"
    program += "ctypes.CDLL(cuasync.library_path()).mgpuSetDefaultDevice(99)"
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert child.returncode == 1 and "there is no device 99" in child.stderr
