"""A launched command's heap is taken when it exits, and the job of docs/ci.md fails a build."""

import os
import re
import shlex
import signal
import subprocess
import textwrap

import psutil
import pytest
from harness import BINARY, ROOT, SERVER_GC, sdk, wait_until, workload_tool
from harness.paths import CACHE
from harness.targets import revisions_tool

pytestmark = pytest.mark.runtimes(since=8, usually=10)


@pytest.mark.parametrize("route, ending", [("snapshot", []), ("agent", ["7"])])
def test_a_heap_is_taken_at_the_exit(clrlens, runtime, tmp_path, route, ending):
    dump = tmp_path / "heap.gcdump"
    result = clrlens.run("heap", "collect", "--via", route, "-o", dump, "--",
                         *revisions_tool(runtime, True).argv(*ending), code=7 if ending else 0)
    assert "at its exit" in result.stderr and "warning" not in result.stderr
    [row] = clrlens.rows("heap", "types", dump, "--type", "*Receipt")
    assert row["count"] == 1500


@pytest.mark.parametrize("route", ["auto", pytest.param("agent", marks=pytest.mark.wide)])
def test_leaks_ends_with_the_command(clrlens, runtime, tmp_path, route):
    result = clrlens.run("leaks", "--via", route, "-o", tmp_path / "trace", "--fail-if",
                         "live_bytes > 5MB", "--", *revisions_tool(runtime, True).argv(), code=4)
    assert "1,500 Receipt objects" in result.stdout and "Program.receipts" in result.stdout
    assert "warning" not in result.stderr


@pytest.mark.wide
@pytest.mark.parametrize("command", ["heap types", "leaks", "stacks"])
def test_other_threads_may_go_on_collecting(clrlens, runtime, tmp_path, command):
    assert clrlens.rows(*command.split(), "--", *workload_tool(runtime).argv("restless"),
                        stdin=b"ping\n", env=SERVER_GC, cwd=tmp_path)


def test_a_crash_is_explained(clrlens, default_runtime):
    result = clrlens.run("heap", "types", "--", *revisions_tool(default_runtime, False).argv("x"),
                         code=128 + signal.SIGABRT)
    assert "ended too early" in result.stderr and "does not crash" in result.stderr


@pytest.mark.parametrize("command", ["heap types", pytest.param("leaks", marks=pytest.mark.wide)])
def test_a_held_process_outlives_no_clrlens(clrlens, runtime, tmp_path, command):
    """clrlens is stopped before the exit, so that it is surely killed during the hold."""
    fifo, log = tmp_path / "fifo", tmp_path / "log"
    os.mkfifo(fifo)
    log.touch()
    script = f'echo $$ >"$2"; exec {shlex.join(workload_tool(runtime).argv("idle"))} <>"$1" >>"$2"'
    with clrlens.start(*command.split(), "--", "sh", "-c", script, "sh", fifo, log,
                       cwd=tmp_path) as job:
        wait_until(lambda: "ready" in log.read_text(), "the sample to start")
        target = psutil.Process(int(log.read_text().split()[0]))
        job.process.send_signal(signal.SIGSTOP)
        fifo.write_text("exit\n")
        with pytest.raises(psutil.TimeoutExpired):
            target.wait(0.5)
        job.process.kill()
        wait_until(lambda: not target.is_running(), "the sample to exit", 30)


PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <OutputType>Exe</OutputType>
    <ImplicitUsings>enable</ImplicitUsings>
    <NuGetAudit>false</NuGetAudit>
    <UseSharedCompilation>false</UseSharedCompilation>
  </PropertyGroup>
  <ItemGroup><PackageReference Include="xunit.v3" Version="3.2.2" /></ItemGroup>
</Project>
"""
TESTS = """namespace Shop;

static class Invoices
{
    static readonly List<byte[]> printed = [];

    public static int Print(int lines)
    {
        byte[] page = new byte[lines * 10];
        // more
        return page.Length + printed.Capacity;
    }
}

public class InvoiceTests
{
    [Xunit.Fact]
    public void Prints() =>
        Xunit.Assert.True(Enumerable.Range(0, 3000).Sum(_ => Invoices.Print(300)) > 0);
}
"""


@pytest.mark.wide
@pytest.mark.parametrize("change, codes, named", [
    ("// a comment", [0, 0], "No changes"),
    ("page = [.. page, .. page, .. page];", [4, 0], "Shop.Invoices.Print"),
    ("printed.Add(page);", [0, 4], "Shop.Invoices.printed")], ids=["same", "allocates", "keeps"])
def test_the_documented_job(tmp_path, change, codes, named):
    """Its steps are run as GitHub's runner does, but for the checkout."""
    job = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    steps = [textwrap.dedent(step.removeprefix("|\n"))
             for step in re.findall(r"run: (\|\n(?: {10}.*\n)+|.*)", job)]
    checkout = tmp_path / "checkout"
    (project := checkout / "Shop.Tests").mkdir(parents=True)
    env = {**os.environ, **dict(re.findall(r'(DOTNET_\w+): "(\w+)"', job)),
           "PATH": f"{BINARY.parent}:{sdk.host().parent}:{os.environ['PATH']}",
           "NUGET_PACKAGES": str(CACHE / "nuget"), "MSBUILDDISABLENODEREUSE": "1",
           "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "TESTINGPLATFORM_TELEMETRY_OPTOUT": "1",
           "RUNNER_TEMP": str(tmp_path), "GITHUB_BASE_REF": "main"}

    def run(script):
        return subprocess.run(["bash", "-e", "-c", script], cwd=checkout, env=env, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=300)

    (project / "Shop.Tests.csproj").write_text(PROJECT)
    (project / "Tests.cs").write_text(TESTS)
    run("git init; git add .; git update-ref refs/remotes/origin/main $(git -c user.name=t "
        "-c user.email=t@localhost commit-tree -m base $(git write-tree))").check_returncode()
    (project / "Tests.cs").write_text(TESTS.replace("// more", change))
    results = [run(step) for step in steps]
    said = "".join(result.stdout + result.stderr for result in results)
    assert [result.returncode for result in results] == [0, 0, *codes], said
    assert named in results[2].stdout + results[3].stdout
