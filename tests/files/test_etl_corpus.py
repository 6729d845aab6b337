"""ETL files that Windows wrote, against the counts of TraceEvent and of a second reader."""

import zipfile
from collections import Counter

import pytest

from harness.corpus import corpus_names

FRAMEWORK = "etl/net.4.5.2.x64.etl.zip"
RUNTIME = "Microsoft-Windows-DotNETRuntime"
KERNEL, MERGER = "Windows-Kernel", "KernelTraceControl"


def table(provider, prefix, pairs):
    """From words such as "Theirs=Ours", where ours is a name or an id."""
    split = (pair.split("=") for pair in pairs.split())
    return {prefix + theirs: (provider, int(ours) if ours.isdigit() else ours)
            for theirs, ours in split}


# Where TraceEvent's name is not ours with slashes in it.
NAMES = {
    "Windows Kernel/EventTrace": (KERNEL, "SessionHeader"),
    **table(KERNEL, "MSNT_SystemTrace/",
            "Image/KernelBase=KernelBase SystemConfig/Platform=ConfigPlatform"),
    **table(KERNEL, "Windows Kernel/", """
        DiskIO/FlushBuffers=DiskFlush DiskIO/FlushInit=DiskFlushInit DiskIO/Read=DiskRead
        DiskIO/ReadInit=DiskReadInit DiskIO/Write=DiskWrite DiskIO/WriteInit=DiskWriteInit
        EventTrace/EndExtension=SessionEndExtension EventTrace/Extension=SessionExtension
        EventTrace/RundownComplete=RundownComplete EventTrace/Opcode(80)=SessionPartition
        FileIO/FileCreate=FileNameCreate FileIO/FileDelete=FileNameDelete
        FileIO/FileRundown=FileNameDCEnd Image/DCStart=ImageDCStart Image/DCStop=ImageDCEnd
        Image/Load=ImageLoad Image/Unload=ImageUnload Image/Opcode(34)=5154
        Memory/HardFault=HardFault PerfInfo/CollectionStart=SamplingBegin
        PerfInfo/CollectionEnd=SamplingEnd Process/DCStart=ProcessDCStart
        Process/DCStop=ProcessDCEnd Process/Defunct=ProcessDefunct
        Process/PerfCtr=ProcessCounters Process/PerfCtrRundown=ProcessCountersDCEnd
        Process/Start=ProcessStart Process/Stop=ProcessStop SystemConfig/CPU=ConfigCPU
        SystemConfig/IDEChannel=ConfigIDEChannel SystemConfig/LogDisk=ConfigLogicalDisk
        SystemConfig/NIC=ConfigNIC SystemConfig/Network=ConfigNetwork
        SystemConfig/PnP=ConfigDevice SystemConfig/PhyDisk=ConfigPhysicalDisk
        SystemConfig/Power=ConfigPower SystemConfig/Services=ConfigService
        SystemConfig/Opcode(18)=2834 SystemConfig/Opcode(28)=2844 TcpIp/RecvIPV6=TcpReceiveIPv6
        TcpIp/SendIPV6=TcpSendIPv6 Thread/Start=ThreadStart Thread/Stop=ThreadStop
        Thread/DCStart=ThreadDCStart Thread/DCStop=ThreadDCEnd UdpIp/Recv=UdpReceive
        UdpIp/RecvIPV6=UdpReceiveIPv6 UdpIp/Send=UdpSend UdpIp/SendIPV6=UdpSendIPv6"""),
    **table(MERGER, "Windows Kernel/SysConfig/", """
        BuildInfo=BuildInfo Opcode(37)=549 SystemPaths=SystemPaths UnknownVolume=UnknownVolume
        VolumeMapping=VolumeMapping"""),
    **table(MERGER, f"{MERGER}/", """
        ImageID/DbgID_ILRSDS=ImageILPdb ImageID/DbgID_RSDS=ImagePdb
        ImageID/None=ImageWithoutPdb ImageID/FileVersion=ImageFileVersion
        MetaData/EventInfo=EventInfo MetaData/EventMapInfo=EventMapInfo"""),
    **table(RUNTIME, f"{RUNTIME}/", """
        AppDomainResourceManagement/ThreadCreated=85 Exception/Start=80 GC/FinalizeObject=29
        GC/FinalizersStart=14 GC/FinalizersStop=13 GC/MarkCards=28 GC/PinObjectAtGCTime=33
        GC/RestartEEStart=7 GC/RestartEEStop=3 GC/Stop=2 GC/SuspendEEStart=9 GC/SuspendEEStop=8
        GarbageCollection/IncreaseMemoryPressure=200 Loader/AppDomainLoad=156
        Loader/AppDomainUnload=157 Loader/AssemblyLoad=154 Loader/AssemblyUnload=155
        Loader/DomainModuleLoad=151 Loader/ModuleLoad=152 Loader/ModuleUnload=153
        Runtime/Start=187 Type/BulkType=15"""),
    **table(f"{RUNTIME}Rundown", f"{RUNTIME}Rundown/", """
        GC/SettingsRundown=10 Loader/AppDomainDCStop=158 Loader/AssemblyDCStop=156
        Loader/DomainModuleDCStop=152 Loader/ModuleDCStop=154 Method/DCStopComplete=146
        Method/DCStopInit=148 Method/DCStopVerbose=144 Method/ILToNativeMapDCStop=150
        Runtime/Start=187 TieredCompilationRundown/SettingsDCStart=280"""),
    **table(f"{RUNTIME}Private", f"{RUNTIME}Private/", """
        Binding/FusionMessage=196 Binding/LoaderAssemblyInitPhaseStart=171
        Binding/LoaderAssemblyInitPhaseStop=172 Binding/LoaderMappingPhaseStart=173
        Binding/LoaderMappingPhaseStop=174 Binding/LoaderDeliverEventPhaseStart=175
        Binding/LoaderDeliverEventsPhaseStop=176 Binding/LoaderPhaseStart=165
        Binding/LoaderPhaseStop=166 Binding/NgenPhaseStart=161 Binding/NgenPhaseStop=162
        GC/Settings=2 GC/PerHeapHistory=4 GC/GlobalHeapHistory=5 GC/MarkStackRoots=7
        GC/MarkFinalizeQueueRoots=8 GC/MarkHandles=9 GC/MarkCards=10 NgenBinder/NgenBind=188"""),
    **table("Microsoft-Windows-Kernel-Process", "Microsoft-Windows-Kernel-Process/",
            "ProcessStart/Start=ProcessStart ProcessStop/Stop=ProcessStop"),
    **table("ed54dff8-c409-4cf6-bf83-05e1e61a09c4", "ed54dff8-c409-4cf6-bf83-05e1e61a09c4/",
            "Opcode(33)=33 Opcode(35)=35 Opcode(37)=37"),
}
SAMPLE = "Windows Kernel/PerfInfo/Sample"
MADE_BY_THE_READER = "Universal.System", "clrlens-OS"
BUSY, IDLE = ("Universal.Events", "cpu"), (KERNEL, "IdleSample")


def our_name(theirs):
    provider, *parts = theirs.split("/")
    return NAMES.get(theirs, (provider, "".join(parts)))


def is_stack(theirs):
    return "/StackWalk/" in theirs or "/ClrStack/" in theirs


@pytest.mark.parametrize("name", corpus_names("etl/*"))
def test_counts_agree(clrlens, corpus, name):
    filtered, raw = corpus.expected(name, "PerfView"), corpus.expected(name, "raw")
    rows = clrlens.rows("stats", corpus / name)
    ours = Counter()
    for row in rows:
        ours.update({(row["provider"], row[key]): row["count"] for key in ("event", "id")})
    # TraceEvent leaves out idle samples.
    assert (ours[BUSY], ours[BUSY] + ours[IDLE]) == (filtered.pop(SAMPLE, 0), raw.pop(SAMPLE, 0))
    made = sum(row["count"] for row in rows if row["provider"] in MADE_BY_THE_READER)
    stacks = sum(count for what, count in raw.items() if is_stack(what))
    assert sum(row["count"] for row in rows) - made + stacks == raw.pop("(all records)")

    expected = {what: count for what, count in {**filtered, **raw}.items() if not is_stack(what)}
    assert {what: ours[our_name(what)] for what in expected} == expected
    assert clrlens.rows("info", corpus / name)[0]["complete"]


def test_a_cut_in_a_compressed_buffer_is_no_damage(clrlens, corpus, tmp_path):
    whole = zipfile.ZipFile(corpus / FRAMEWORK).read("net.4.5.2.x64.etl")
    counts = []
    for size in 100_000, 101_000, 1_000_000, 3_000_000:
        (tmp_path / "cut.etl").write_bytes(whole[:size])
        [info] = clrlens.rows("info", tmp_path / "cut.etl")
        assert (info["cut_short"], info["damaged_parts"]) == (True, 0)
        counts.append(info["events"])
    assert counts == sorted(set(counts))


def test_every_stack_finds_its_event(clrlens, corpus):
    result = clrlens.run("events", corpus / FRAMEWORK, "--provider", RUNTIME, "--stacks",
                         "--format", "jsonl")
    assert "could not be joined" not in result.stderr
    walks = corpus.expected(FRAMEWORK)[f"{RUNTIME}/ClrStack/Walk"]
    assert sum(bool(row["stack"]) for row in result.rows) == walks


def test_a_collection_that_is_announced_twice_is_listed_once(clrlens, corpus):
    expected = corpus.expected(FRAMEWORK)
    rows = clrlens.rows("report", "gc", corpus / FRAMEWORK)
    assert len({(row["pid"], row["number"]) for row in rows}) == len(rows)
    assert len(rows) == expected[f"{RUNTIME}/GC/Stop"] == expected[f"{RUNTIME}/GC/Start"] / 2


@pytest.mark.parametrize("report", ["alloc", "cpu"])
def test_the_heaviest_stack_is_the_programs(clrlens, corpus, report):
    stack = clrlens.rows("report", report, corpus / FRAMEWORK, "--by", "stack")[0]["stack"]
    assert "Test.Program.Main" in stack and stack[-1].startswith("ntdll.dll+0x")


def test_reports_read_well_for_a_whole_machine(clrlens, corpus):
    assert "Test.x64 (3676) 81.2%" in clrlens.run("report", "cpu", corpus / FRAMEWORK).stdout
    [thrown] = clrlens.rows("report", "exceptions", corpus / FRAMEWORK)
    assert ".dll" not in thrown["thrower"]
    opens = clrlens.rows("report", "files", corpus / FRAMEWORK)
    assert sum(row["count"] for row in opens) == 562
    assert {row["result"] for row in opens} == {"unknown"}
    assert any(row["path"] == "C:\\Users\\" for row in opens)


def test_it_merges_with_a_nettrace(clrlens, oracle, corpus, tmp_path):
    files = [corpus / FRAMEWORK, corpus / corpus_names("nettrace/*.nettrace.zip")[0]]
    clrlens.run("merge", *files, "-o", tmp_path / "both.nettrace")
    counted = sum(row["count"] for row in oracle.run("counts", tmp_path / "both.nettrace").rows)
    assert counted == sum(clrlens.rows("info", file)[0]["events"] for file in files)
