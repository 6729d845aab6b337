"""The options, markers and fixtures of every pytest test. See docs/internals/development.md."""

import contextlib
import functools
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from harness.browser import Browser  # noqa: E402
from harness.orders import BUILDS  # noqa: E402
from harness.paths import CORPUS  # noqa: E402
from harness.runtimes import USUAL_MAJORS, VERSIONS  # noqa: E402
from harness.watch import Node  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--wide", action="store_true",
                     help="use every runtime, and run the tests marked wide")
    parser.addoption("--runtime", type=int, action="append", choices=VERSIONS,
                     help="use only this major version of .NET (may be repeated)")


def pytest_configure():
    # A shell starts background jobs with SIGINT ignored, and our children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_generate_tests(metafunc):
    if "runtime" in metafunc.fixturenames:
        option = metafunc.config.option
        majors = option.runtime or (VERSIONS if option.wide else USUAL_MAJORS)
        metafunc.parametrize("runtime", majors, indirect=True, scope="module", ids="net{}".format)


def _is_wanted(item):
    if item.get_closest_marker("wide") and not item.config.option.wide:
        return False
    if "runtime" not in item.fixturenames:
        return True
    major = item.callspec.params["runtime"]
    is_usual_run = not item.config.option.wide and not item.config.option.runtime
    return all(major in (marker.args or VERSIONS) and major >= marker.kwargs.get("since", 0)
               and not (is_usual_run and major != marker.kwargs.get("usually", major))
               for marker in item.iter_markers("runtimes"))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _is_wanted(item)])
    items[:] = filter(_is_wanted, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Something unavailable skips a test, except in CI, where it stays a failure."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(harness.Unavailable) and not os.getenv("CI"):
        report.outcome = "skipped"
        report.longrepr = (*item.location[:2], f"Skipped: {call.excinfo.value}")


@pytest.fixture(scope="session")
def clrlens():
    assert harness.BINARY.exists(), f"{harness.BINARY} is missing; run scripts/build"
    return harness.CLRLENS


@pytest.fixture(scope="module")
def runtime(request):
    """Repeats the test for each runtime of this run."""
    return harness.get_runtime(request.param)


@pytest.fixture(scope="session")
def default_runtime():
    """For a test whose subject does not depend on the version."""
    return harness.get_runtime()


@pytest.fixture
def enter():
    """Enters a context manager, such as a target or a job, and leaves it after the test."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def _start(enter, kind, runtime, *arguments, **options):
    return enter(kind(runtime, *arguments, **options))


@pytest.fixture
def start_workload(enter, runtime):
    return functools.partial(_start, enter, harness.Workload, runtime)


@pytest.fixture
def start_shop(enter, runtime):
    if runtime.major < 8:
        pytest.skip("Shop needs .NET 8")
    return functools.partial(_start, enter, harness.Shop, runtime)


@pytest.fixture(scope="module", params=[
    pytest.param(build, marks=() if build == "normal" else pytest.mark.wide) for build in BUILDS])
def orders_build(request, runtime):
    """Repeats the test for each way of publishing Orders; without --wide, for the normal one."""
    if runtime.major < 8:
        pytest.skip("Orders needs .NET 8")
    if request.param != "normal" and runtime.major not in USUAL_MAJORS:
        pytest.skip(f"Orders is published as {request.param} only for .NET 8 and 10")
    return request.param


@pytest.fixture
def start_orders(enter, runtime, orders_build):
    return functools.partial(_start, enter, harness.Orders, runtime, build=orders_build)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip(f"no corpus at {CORPUS}; set CLRLENS_CORPUS")
    return harness.Corpus(CORPUS)


@pytest.fixture(scope="session")
def oracle():
    return harness.get_oracle()


@pytest.fixture(scope="session")
def dotnet_gcdump():
    return harness.get_peer("dotnet-gcdump")


@pytest.fixture(scope="session")
def dotnet_trace():
    return harness.get_peer("dotnet-trace")


@pytest.fixture(scope="session")
def dotnet_counters():
    return harness.get_peer("dotnet-counters")


@pytest.fixture(scope="module")
def chromium():
    with Browser() as started:
        yield started


@pytest.fixture
def browser(chromium):
    """Fails the test on any console message, error, dialog or request."""
    yield chromium
    assert chromium.faults() == []


@pytest.fixture
def node(enter, tmp_path):
    """A pid namespace for `clrlens watch`. Start targets with `prefix=node.prefix`."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return enter(Node(tmp_path))
