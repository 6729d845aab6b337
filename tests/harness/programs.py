"""Compiles the samples and the oracle into the cache, once for each state of their sources."""

import functools
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import sdk
from .cache import Unavailable, cached
from .paths import CACHE, ROOT
from .runtimes import PLATFORM

_CORE = "Microsoft.NETCore.App"
_WEB = "Microsoft.AspNetCore.App"
_OPTIONS = ["-nologo", "-noconfig", "-nostdlib", "-langversion:12", "-nullable:enable", "-unsafe",
            "-optimize", "-deterministic", "-debug:portable", "-warnaserror", "-warn:8",
            "-nowarn:1701,1702"]  # as the SDK does: a library may name a newer framework


def _runtime_config(framework: str, version: str) -> str:
    return json.dumps({"runtimeOptions": {
        "framework": {"name": framework, "version": version},
        "rollForward": "Major",
        "configProperties": {"System.Globalization.Invariant": True},
    }})


def compile_program(name: str, folder: Path, version: str = "8.0.0", *, web: bool = False,
                    libraries: Sequence[Path] = (), options: Sequence[str] = ()) -> Path:
    """Compiles the C# under `folder` to NAME.dll, which runs on .NET `version` and later.

    Its portable PDB lies beside it, and names sources as /_/PATH-IN-THE-CHECKOUT.
    """
    sources = sorted(folder.rglob("*.cs"))
    frameworks = [_CORE, _WEB] if web else [_CORE]
    config = _runtime_config(frameworks[-1], version)
    digest = hashlib.sha256(repr([_OPTIONS, options, config, libraries]).encode())
    for source in sources:
        digest.update(bytes(source.relative_to(folder)) + b"\0" + source.read_bytes())

    def build(output: Path) -> None:
        references = list(libraries)
        for framework in frameworks:
            references += sdk.package(f"{framework}.Ref", version).glob("ref/*/*.dll")
        compiled = subprocess.run(
            [*sdk.compiler(), *_OPTIONS, *options, f"-pathmap:{ROOT}=/_,{output}=/_",
             f"-out:{output / name}.dll", *(f"-r:{file}" for file in references), *sources],
            stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if compiled.returncode != 0:
            raise RuntimeError(f"{name} does not compile:\n{compiled.stdout}{compiled.stderr}")
        (output / f"{name}.runtimeconfig.json").write_text(config)
        for library in libraries:
            shutil.copy(library, output)

    return cached(f"programs/{name}-{digest.hexdigest()[:16]}", build) / f"{name}.dll"


def launcher_for(assembly: Path, apphost: Path) -> bytes:
    """An application's launcher is made by writing the name of its assembly over a placeholder."""
    placeholder = hashlib.sha256(b"foobar").hexdigest().encode()
    name = assembly.name.encode().ljust(len(placeholder), b"\0")
    return apphost.read_bytes().replace(placeholder, name)


def publish(project: Path, build: str, *options: str) -> Path:
    """The folder that `dotnet publish` makes of the project. `build` is a name for the options."""
    digest = hashlib.sha256(repr(list(options)).encode())
    for source in sorted(project.rglob("*.cs*")):
        digest.update(bytes(source.relative_to(project)) + b"\0" + source.read_bytes())

    def run(output: Path) -> None:
        published = subprocess.run(
            [sdk.host(), "publish", project, *options, "--disable-build-servers", "-o", output,
             "--artifacts-path", output / "artifacts", f"-p:PathMap={ROOT}=/_"],
            env={**os.environ, "NUGET_PACKAGES": str(CACHE / "nuget")},
            stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if published.returncode != 0:
            fault = RuntimeError if "error CS" in published.stdout else Unavailable
            raise fault(f"cannot publish {project.name}:\n{published.stdout}{published.stderr}")
        shutil.rmtree(output / "artifacts")

    return cached(f"programs/{project.name}-{build}-{digest.hexdigest()[:16]}", run)


@functools.cache
def aot_program() -> Path:
    """samples/Aot, with its symbols in Aot.dbg beside it."""
    return publish(ROOT / "samples/Aot", "native", "-r", PLATFORM) / "Aot"


@functools.cache
def workloads_dll() -> Path:
    return compile_program("Workloads", ROOT / "samples/Workloads", "3.1.0")


@functools.cache
def footprint_dll() -> Path:
    return compile_program("Footprint", ROOT / "samples/Footprint")


@functools.cache
def revisions_dll(is_revised: bool) -> Path:
    return compile_program("Revisions", ROOT / "samples/Revisions",
                           options=["-define:REVISED"] if is_revised else [])


@functools.cache
def shop_dll() -> Path:
    return compile_program("Shop", ROOT / "samples/Shop", web=True)


@functools.cache
def hangs_dll(has_lock: bool) -> Path:
    """samples/Hangs. With System.Threading.Lock it needs .NET 9."""
    return compile_program("Hangs", ROOT / "samples/Hangs", "9.0.0" if has_lock else "8.0.0",
                           options=["-langversion:13", "-d:HAS_LOCK"] if has_lock else [])


@functools.cache
def oracle_dll() -> Path:
    packages = [sdk.package("Microsoft.Diagnostics.Tracing.TraceEvent", "4.0.0"),
                sdk.package("Microsoft.Diagnostics.NETCore.Client", "0.2.661903")]
    libraries = sorted(file for p in packages for file in p.glob("lib/netstandard2.0/*.dll"))
    return compile_program("Oracle", ROOT / "tests/oracle", libraries=libraries)
