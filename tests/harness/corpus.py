"""An optional folder of files that other people recorded, with counts that other tools made."""

import csv
from dataclasses import dataclass
from pathlib import Path

from .paths import CORPUS


class _AnyPositive:
    """The count ">0"."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int) and other > 0

    def __repr__(self) -> str:
        return ">0"


@dataclass(frozen=True)
class Corpus:
    root: Path

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def expected(self, name: str, counted_by: str = "") -> dict[str, int | _AnyPositive]:
        """What expected.tsv says of one file, such as {"Provider #7": 1623}.

        `counted_by` keeps only the counts of the tools whose description starts with it.
        """
        with open(self.root / "expected.tsv", newline="") as table:
            return {row["what"]: _AnyPositive() if row["count"] == ">0" else int(row["count"])
                    for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                    if row["file"] == name and row["counted by"].startswith(counted_by)}


def corpus_names(pattern: str) -> list[str]:
    """The names that match a glob, to parametrise a test with.

    Without the corpus it gives the pattern itself, so that there is a test to be skipped.
    """
    return sorted(str(file.relative_to(CORPUS)) for file in CORPUS.glob(pattern)) or [pattern]
