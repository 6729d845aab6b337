"""The two promises: a release's files open whole, and its commands, flags and columns stay."""

import json
import re

import pytest
from harness.released import interface_of, releases, unpack_files

pytestmark = pytest.mark.parametrize("release", releases(), ids=lambda path: path.name,
                                     scope="module")

# Where a trace has no name for a frame in one of these, the reader's machine may have one.
SYSTEM_FRAME = re.compile(r'"((?:libc|libm|libgcc_s|libstdc\+\+|ld-linux)[^"!]*?)(?:!|\+0x)[^"]*"')


@pytest.fixture(scope="module")
def files(release, tmp_path_factory):
    return unpack_files(release, tmp_path_factory.mktemp(release.name))


def comparable(rows, columns):
    """In any order, and without the columns that have been added since."""
    texts = (json.dumps({column: row[column] for column in columns if column in row})
             for row in rows)
    return sorted(SYSTEM_FRAME.sub(r'"\1"', text) for text in texts)


def test_files_give_the_answers_that_they_gave(clrlens, files):
    for question, expected in json.loads((files / "answers.json").read_text()).items():
        columns = dict.fromkeys(column for row in expected for column in row)
        rows = clrlens.rows(*question.split(), cwd=files)
        assert comparable(rows, columns) == comparable(expected, columns), question
        assert rows and all(row.get("complete", True) for row in rows), question


def test_commands_take_their_flags(clrlens, release):
    """Help is shown only once all the flags before it have been understood."""
    for command, lines in interface_of(release)["flags"].items():
        for flags in lines:
            result = clrlens.run(*command.split(), *flags.split(), "--help")
            assert f"Usage: clrlens {command} " in result.stdout


def test_tables_have_their_columns(clrlens, release, files):
    for command, columns in interface_of(release)["columns"].items():
        found = {column for row in clrlens.rows(*command.split(), cwd=files) for column in row}
        assert found >= set(columns.split()), command


def test_sql_has_its_tables_and_columns(clrlens, release):
    found = {(row["table"], row["column"]) for row in clrlens.rows("sql", "--schema")}
    assert found >= {(table, column) for table, columns in interface_of(release)["sql"].items()
                     for column in columns.split()}
