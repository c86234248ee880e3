"""The fixture cuasync_library. pytest finds it wherever this package is on the path."""

from collections.abc import Generator, Iterator

import pytest

import cuasync


@pytest.fixture
def cuasync_library() -> Iterator[str]:
    """Give the path of libcuasync.so. A kernel's fault fails this test and no other."""
    with cuasync.checked():
        yield cuasync.library_path()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Raise as part of the test. From the fixture alone it would be a pass and an error."""
    if "cuasync_library" not in getattr(item, "fixturenames", ()):
        return (yield)
    with cuasync.checked():
        return (yield)
