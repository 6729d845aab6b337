"""What the agent's ELF file promises to any process that loads it."""

import shutil
import subprocess

import pytest

from harness import BINARY
from harness.agent import AGENT_LIBRARY

# Each is in musl and in glibc 2.17. None installs a signal handler, ends or forks the process,
# writes without MSG_NOSIGNAL, or hands out memory from the process's own heap.
MAY_IMPORT = set("""
    __errno_location __stack_chk_fail __stack_chk_guard bind clock_gettime close connect
    dl_iterate_phdr dlopen dlsym eventfd eventfd_read eventfd_write fcntl flock getauxval geteuid
    getpid getrlimit getsockopt ioctl memchr memcmp memcpy memmove memset mmap mprotect mremap
    munmap open poll prctl pthread_attr_destroy pthread_attr_init pthread_attr_setstacksize
    pthread_create pthread_getcpuclockid pthread_join pthread_mutex_lock pthread_mutex_unlock
    pthread_self pthread_timedjoin_np read readlink recv recvmsg send setsockopt shutdown snprintf
    socket socketpair strlen strnlen strspn strstr syscall
""".split())

both_libraries = pytest.mark.parametrize(
    "library", [AGENT_LIBRARY, AGENT_LIBRARY.with_name("libclrlens-malloc.so")],
    ids=["agent", "hooks"])


def output(*command, library=AGENT_LIBRARY):
    return subprocess.check_output([*command, library], text=True)


def symbols(which):
    return {line.split()[-1] for line in output("nm", "--dynamic", which).splitlines()}


def test_it_is_embedded():
    assert AGENT_LIBRARY.read_bytes() in BINARY.read_bytes()


def test_it_exports_only_its_entry_point():
    assert symbols("--defined-only") == {"DllGetClassObject"}


def test_it_imports_only_old_and_harmless_functions():
    imported = symbols("--undefined-only")
    assert "pthread_create" in imported
    assert imported - MAY_IMPORT == set()


@both_libraries
def test_it_needs_no_library_and_no_version_and_runs_nothing_when_loaded(library):
    dynamic = output("readelf", "--dynamic", library=library)
    assert "BIND_NOW" in dynamic
    assert not [tag for tag in ("NEEDED", "VERNEED", "INIT", "FINI", "TEXTREL") if tag in dynamic]


@both_libraries
def test_it_needs_no_executable_stack_and_no_thread_local_storage(library):
    segments = output("readelf", "--segments", "--wide", library=library)
    headers = [line.split() for line in segments.splitlines()]
    assert [line[6] for line in headers if line[:1] == ["GNU_STACK"]] == ["RW"]
    assert not [line for line in headers if line[:1] == ["TLS"]]


@both_libraries
def test_a_musl_program_can_load_it(library, tmp_path):
    if not shutil.which("musl-gcc"):
        pytest.skip("musl-gcc is not installed")
    compiler = ["musl-gcc", "-xc", "-", "-o", tmp_path / "load"]
    subprocess.run(compiler, text=True, check=True, input="""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(int count, char **words)
        {
            return puts(dlopen(words[count - 1], RTLD_NOW) ? "loaded" : dlerror()) < 0;
        }""")
    assert output(tmp_path / "load", library=library) == "loaded\n"
