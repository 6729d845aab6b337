import pytest

from harness.wine import WINDOWS_MAJORS, WindowsWorkload, need_exe, running_wine, under_wine


@pytest.fixture(scope="session")
def wine():
    with running_wine() as started:
        yield started


@pytest.fixture(scope="session")
def clrlens_exe(wine):
    return under_wine(wine, need_exe())


@pytest.fixture(scope="module", params=WINDOWS_MAJORS, ids="win{}".format)
def windows_major(request):
    """Repeats the test for each of Windows' runtimes."""
    return request.param


@pytest.fixture
def start_windows_workload(enter, wine, windows_major):
    return lambda *words, **options: enter(WindowsWorkload(wine, windows_major, *words, **options))
