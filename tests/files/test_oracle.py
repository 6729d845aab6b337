"""The oracle must itself see every event once, and decode it."""

from collections import Counter

TRACE = "nettrace/dotnet-5.0-single-thread.nettrace"


def test_the_oracle_gives_the_counts_of_the_corpus(oracle, corpus):
    counts = Counter()
    for row in oracle.run("counts", corpus / TRACE).rows:
        counts[f"{row['provider']} #{row['id']}"] += row["count"]
    assert counts == {what: n for what, n in corpus.expected(TRACE).items() if "#" in what}
    assert oracle.run("parse", corpus / TRACE).rows == [
        {"events": counts.total(), "lost_events": 0}]


def test_the_oracle_decodes_fields(oracle, corpus):
    events = oracle.run("events", corpus / TRACE, "Microsoft-Windows-DotNETRuntimeRundown").rows
    assert {"Fast", "Slow"} <= {event["fields"].get("MethodName") for event in events}
