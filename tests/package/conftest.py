"""These tests build in the checkout, so they run in one process, and beside no others."""

import pytest

from harness.packages import make_packages


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    return make_packages(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def prefix(packages, tmp_path_factory):
    """The unpacked tarball."""
    return packages.unpack(tmp_path_factory.mktemp("prefix")).parents[1]
