import pytest
from harness import BINARY

MB = 1 << 20


@pytest.fixture
def capped(clrlens, tmp_path, monkeypatch):
    """clrlens, in an empty directory, with far more than it needs and less than the files ask."""
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("a sanitised binary cannot run under a cap on its address space")
    monkeypatch.chdir(tmp_path)
    return clrlens.under("prlimit", f"--as={768 * MB}", "--cpu=20", f"--fsize={128 * MB}")
