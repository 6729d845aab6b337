"""The cases of test_memory_limits.py and test_fork.py under cgroup v2, in a virtual machine."""

import re
import shlex

import pytest

from harness import BINARY, workload_tool
from harness.programs import workloads_dll
from harness.virtual_machine import run_with_cgroup_v2

TIMEOUT = 3000

pytestmark = [pytest.mark.wide, pytest.mark.timeout(TIMEOUT + 300)]

# As in a pod, an OOM kills all of the cgroup. Each case prints its output, and then its outcome.
SCRIPT = r"""
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
inside() { sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' $group "$@"; }
start() {
    group=/sys/fs/cgroup/$1; echo "== $1"; shift
    mkdir $group; echo 1 >$group/memory.oom.group
    rm -f /tmp/in /tmp/out; mkfifo /tmp/in /tmp/out
    inside $WORKLOADS "$@" </tmp/in >/tmp/out &
    exec 3>/tmp/in 4</tmp/out
    read -r answer <&4
    pid=$(pidof dotnet)
    used=$(awk -v all=$(cat $group/memory.current) '/active_file/ { all -= $2 } END { print all }' \
        $group/memory.stat)
}
ask() { echo "$@" >&3; read -r answer <&4; }
leave_free() { echo $((used + $1 * 1048576)) >$group/memory.max; }
finish() {
    code=$?; exec 3>&- 4<&-; wait
    echo "code $code, $(grep 'oom_kill ' $group/memory.events)"
}

start spill planted count=2000000; leave_free 32
inside $CLRLENS heap collect -p $pid -o /tmp/heap.gcdump; finish

start analysis planted count=2000000; leave_free 32
inside $CLRLENS heap dominators -p $pid; finish

start oom planted; leave_free 30
$CLRLENS record -p $pid -o /tmp/trace 2>/tmp/said & job=$!
until grep -q Recording /tmp/said; do sleep 1; done
ask plant count=3000000; wait $job; (code=$?; cat /tmp/said; exit $code); finish

start copy planted count=8000000; leave_free 160; mkfifo /tmp/pipe
$CLRLENS dump --force -p $pid -o /tmp/pipe & job=$!
exec 5</tmp/pipe; head -c 4 <&5 >/dev/null; ask collect; cat <&5 >/dev/null; wait $job; finish

start hundred planted count=100000 ballast=300 collecting
echo $((used * 5 / 4)) >$group/memory.max
(for i in $(seq 100); do $CLRLENS heap collect -p $pid -o /tmp/heap.gcdump || exit; done); finish
"""


@pytest.fixture(scope="module")
def cases(default_runtime, tmp_path_factory):
    settings = (f"CLRLENS={shlex.quote(str(BINARY))}\n"
                f"WORKLOADS='{' '.join(workload_tool(default_runtime).argv())}'\n")
    paths = [BINARY, workloads_dll().parent, default_runtime.dotnet, default_runtime.root / "host",
             default_runtime.libraries]
    output = run_with_cgroup_v2(settings + SCRIPT, paths, tmp_path_factory.mktemp("vm"), TIMEOUT)
    _, *parts = re.split(r"^== (\w+)$", output, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2]))


@pytest.mark.parametrize("case, said, outcome", [
    ("spill", "objects    2,00", "code 0, oom_kill 0"),
    ("analysis", "MB free", "code 1, oom_kill 0"),
    ("oom", "killed by the OOM killer, under its cgroup's limit", "code 3, oom_kill "),
    ("copy", "the free memory was down to", "code 1, oom_kill 0"),
    ("hundred", "objects    10", "code 0, oom_kill 0"),
])
def test_under_cgroup_v2(cases, case, said, outcome):
    assert said in cases[case] and outcome in cases[case], cases[case][-3000:]
