"""Debian's kernel under qemu, without a network, for what this machine's is not set up for."""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from .cache import Unavailable, cached
from .commands import Tool, need_program

_KERNEL_PACKAGE = "linux-image-cloud-amd64"

_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir /dev/shm && mount -t tmpfs tmpfs /dev/shm
sh /script >/dev/ttyS1 2>&1
poweroff -f
"""


def _download_kernel(folder: Path) -> None:
    listing = Tool([need_program("apt-cache")]).run("depends", _KERNEL_PACKAGE, code=None).stdout
    if not (found := re.search(r"Depends: (linux-image-\S+)", listing)):
        raise Unavailable(f"apt does not know {_KERNEL_PACKAGE}")
    Tool(["apt-get"]).run("download", found[1], cwd=folder)
    [package] = folder.glob("*.deb")
    Tool(["dpkg"]).run("-x", package, folder / "files")
    next(folder.glob("files/boot/vmlinuz*")).rename(folder / "vmlinuz")
    shutil.rmtree(folder / "files")
    package.unlink()


def _copy_in(root: Path, paths: Iterable[Path]) -> None:
    """Files and folders keep their paths, and come with the libraries that they need."""
    for path in paths:
        files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
        native = [file for file in files if file.suffix in ("", ".so")]
        needs = subprocess.run(["ldd", *native], capture_output=True, text=True).stdout
        for file in {*files, *map(Path, re.findall(r"(/\S+) \(0x", needs))}:
            (root / file.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, root / file.relative_to("/"))


def run_with_cgroup_v2(script: str, paths: Iterable[Path], folder: Path, timeout: float) -> str:
    """Boots from a disk with those paths, and gives all that the shell script has printed."""
    if platform.machine() != "x86_64":
        raise Unavailable("the virtual machine is an x86-64 one")
    qemu, root = need_program("qemu-system-x86_64"), folder / "root"
    for name in ("bin", "dev", "proc", "sys", "tmp", "var/tmp"):
        (root / name).mkdir(parents=True)
    _copy_in(root, paths)
    shutil.copy(need_program("busybox"), root / "bin")
    (root / "script").write_text(script)
    (root / "init").write_text(_INIT)
    (root / "init").chmod(0o755)
    Tool([need_program("mke2fs")]).run("-q", "-t", "ext4", "-d", root, folder / "disk", "2G")
    Tool([qemu]).run(
        "-accel", "tcg", "-cpu", "max", "-smp", 2, "-m", "2G", "-nic", "none", "-display", "none",
        "-no-reboot", "-serial", f"file:{folder}/console", "-serial", f"file:{folder}/output",
        "-drive", f"file={folder}/disk,format=raw,if=none,id=disk",
        "-device", "nvme,drive=disk,serial=disk",
        "-kernel", cached("kernel", _download_kernel) / "vmlinuz",
        "-append", "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 panic=-1",
        timeout=timeout)
    return (folder / "output").read_text(errors="replace")
