"""Compares every event and field of a trace, as clrlens and as TraceEvent read them.

Each known difference is listed here by event and field. Anything else is a disagreement.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .commands import Row
from .tools import CLRLENS, get_oracle

# TraceEvent gives the events inside GCDynamicEvent ids of its own.
THEIR_IDS = {65524: 39}

THEIR_NAMES = {
    "BulkType.Values.Name": "TypeName",
    "GCMarkWithType.Bytes": "Promoted",
    "GCPerHeapHistory.Values": "GenData",
    "GCPerHeapHistory.Values.FreeListBefore": "FreeListSpaceBefore",
    "GCPerHeapHistory.Values.FreeListAfter": "FreeListSpaceAfter",
    "GCPerHeapHistory.Values.FreeObjBefore": "FreeObjSpaceBefore",
    "GCPerHeapHistory.Values.FreeObjAfter": "FreeObjSpaceAfter",
    "GCPerHeapHistory.Values.NewAllocation": "Budget",
    "MethodILToNativeMap.ILOffsets": "ILOffset",
    "MethodILToNativeMap.NativeOffsets": "NativeOffset",
    "MethodDCEndILToNativeMap.ILOffsets": "ILOffset",
    "MethodDCEndILToNativeMap.NativeOffsets": "NativeOffset",
}

# Events that TraceEvent does not decode, and fields that it does not give.
ONLY_OURS = {
    "IncreaseMemoryPressure", "DecreaseMemoryPressure", "MethodJitTailCallFailed", "GCDynamicEvent",
    "BulkType.Values.TypeParameters", "GCFitBucketInfo.Values", "GCLOHCompact.Values",
    "GCGlobalHeapHistory.Values", "MethodILToNativeMap.ILVersionID",
    "MethodDCEndILToNativeMap.ILVersionID", "DomainModuleLoad.Reserved1",
    "DomainModuleDCEnd.Reserved1", "ModuleLoad.Reserved1", "ModuleUnload.Reserved1",
    "ModuleDCEnd.Reserved1",
}

# TraceEvent reads these at the wrong offsets. Ours agree with other events of the same method.
MISREAD = {
    "JitInstrumentationDataVerbose.MethodToken", "JitInstrumentationDataVerbose.MethodNamespace",
    "MethodDetails.TypeParameterCount", "MethodDetails.LoaderModuleID",
    "MethodDetails.TypeParameters",
}

# Not in the payload: TraceEvent works them out, or makes them up for an older version.
ONLY_THEIRS = {
    "BulkType": {"TypeID_0", "TypeName_0"},
    "ContentionStart": {"LockID", "AssociatedObjectID", "LockOwnerThreadID"},
    "FinalizeObject": {"TypeName"},
    "GCAllocationTick": {"ObjectSize"},
    "GCGlobalHeapHistory": {"CondemnReasons0", "CondemnReasons1", "Count"},
    "GCHeapStats": {"TotalHeapSize", "TotalPromoted", "Depth", "GenerationSize4",
                    "TotalPromotedSize4"},
    "GCPerHeapHistory": {"ConcurrentCompactMechanisms", "MemoryPressure"},
    **dict.fromkeys(["MethodLoadVerbose", "MethodUnloadVerbose", "MethodDCEndVerbose"],
                    {"ReJITID", "OptimizationTier"}),
    **dict.fromkeys(["ModuleLoad", "ModuleUnload", "ModuleDCEnd"], {"ModuleILFileName"}),
}

# Where TraceEvent has a number only, or other names, these say what ours stand for.
OUR_NUMBERS = {
    "GCMarkWithType.Type": {
        "MarkStack": 0, "MarkFQ": 1, "MarkHandles": 2, "MarkOlder": 3, "MarkSizedRef": 4,
        "MarkOverflow": 5, "MarkDependentHandles": 6, "MarkNewFQ": 7, "MarkSteal": 8,
        "MarkBGCRoots": 9},
    "ThreadCreated.Flags": {"None": 0, "GCSpecial": 1, "Finalizer": 2, "ThreadPoolWorker": 4},
    "BulkType.Values.Flags": {"Array": 8},
    "AppDomainDCEnd.AppDomainFlags": {"Default": 1, "Executable": 2},
    **dict.fromkeys(
        ["RuntimeInformationStart.StartupFlags", "RuntimeInformationDCStart.StartupFlags"],
        {"CONCURRENT_GC": 1, "LOADER_OPTIMIZATION_SINGLE_DOMAIN": 2}),
}

# The layouts of this provider are not public, so its events stay raw bytes.
UNDECODED_PROVIDER = "Microsoft-Windows-DotNETRuntimePrivate"


def _same_enumerator(place: str, ours: str, theirs: Row | int) -> bool:
    names = ours.split("|")
    if isinstance(theirs, dict):
        if {name.lower() for name in names} == set(theirs["names"].lower().split(", ")):
            return True
        theirs = theirs["number"]
    numbers = OUR_NUMBERS.get(place, {})
    return theirs == sum(int(name, 16) if name.startswith("0x") else numbers.get(name, -1 << 64)
                         for name in names)


def _same_scalar(place: str, ours: Any, theirs: Any) -> bool:
    if isinstance(ours, str) and isinstance(theirs, int | dict):
        return _same_enumerator(place, ours, theirs)
    if isinstance(theirs, dict):
        return bool(ours == theirs.get("number"))
    # TraceEvent reads most unsigned fields as signed.
    return bool(ours == theirs or type(theirs) is int and theirs < 0
                and ours in (theirs + 2**32, theirs + 2**64))


def _differences(place: str, ours: Any, theirs: Any) -> Iterator[tuple[str, str]]:
    if place in ONLY_OURS or place in MISREAD:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name, value in ours.items():
            member = f"{place}.{name}"
            yield from _differences(member, value, theirs.get(THEIR_NAMES.get(member, name)))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for our_item, their_item in zip(ours, theirs):
            yield from _differences(place, our_item, their_item)
    elif not _same_scalar(place, ours, theirs):
        yield place, f"{ours!r} against {theirs!r}"[:400]


def _split_method_flags(ours: Row, theirs: Row) -> None:
    """TraceEvent takes the tier out of a method's flags, and masks out ColdSection."""
    tier = theirs["OptimizationTier"]["names"]
    flags = ours["MethodFlags"].split("|")
    # For precompiled code, it ignores the tier in the payload.
    dropped = {"ColdSection", *([tier] if "Jitted" in flags else ["Optimized", "MinOptJitted"])}
    if tier in flags or tier == "Unknown":
        ours["MethodFlags"] = "|".join(flag for flag in flags if flag not in dropped) or "None"
    else:
        theirs["MethodFlags"] = f"with the tier {tier}"


def _event_differences(ours: Row, theirs: Row) -> Iterator[tuple[str, str]]:
    event = ours["event"]
    if abs(ours["time_ms"] - theirs["time_ms"]) > 0.001:
        yield f"{event} time", f"{ours['time_ms']} against {theirs['time_ms']}"
    if ours["provider"] == UNDECODED_PROVIDER or event in ONLY_OURS:
        return
    fields, their_fields = ours["fields"], theirs["unlisted"] | theirs["fields"]
    if "OptimizationTier" in their_fields:
        _split_method_flags(fields, their_fields)
    yield from _differences(event, fields, their_fields)
    known = {THEIR_NAMES.get(f"{event}.{name}", name) for name in fields}
    for name in theirs["fields"].keys() - known - ONLY_THEIRS.get(event, set()):
        yield f"{event}.{name}", "only TraceEvent has it"


def _by_stream(rows: list[Row]) -> dict[tuple[str, int, int, int], list[Row]]:
    """Events of different threads at one time may come in either order."""
    streams = defaultdict(list)
    for row in rows:
        event_id = THEIR_IDS.get(row["id"], row["id"])
        streams[row["provider"], event_id, row["pid"], row["tid"]].append(row)
    return streams


def disagreements(trace: Path) -> dict[str, str]:
    """The first example of each disagreement, by event and field."""
    ours = _by_stream(CLRLENS.rows("events", trace))
    theirs = _by_stream(get_oracle().run("details", trace).rows)
    assert ours, f"{trace} has no events"
    found = {}
    for key in ours.keys() | theirs.keys():
        if len(ours[key]) != len(theirs[key]):
            found[f"{key} count"] = f"{len(ours[key])} against {len(theirs[key])}"
        for our_event, their_event in zip(ours[key], theirs[key]):
            for place, example in _event_differences(our_event, their_event):
                found.setdefault(place, example)
    return found
