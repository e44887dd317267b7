"""A damaged file is read or refused. It never crashes a command or harms the workspace.

Each reader gets FUZZ damaged files, made from SEED.
"""

import os
import random
import re
import shutil
from itertools import product

import pandas as pd
import pytest

import curation
from curation.tables import parse_table

from input_support import READERS, members_of, zipped
from support import FIXTURES, curate, snapshot

FUZZ, SEED = int(os.environ.get("FUZZ", 6)), os.environ.get("SEED", "0")
BYTES = [b'"', b"\n", b"\r", b",", b"\t", b";", b"\0", b"\xff", b"\x1b[2J", b"[", b"{", b"\\", b"'"]
VALUES = [
    *(b"null", b"true", b"[]", b"{}", b'""', b"-1", b"0", b"1e999", b"NaN", b"9" * 30, b"1.5"),
    *(b'"\\ud800"', b'"\\u0000"', b"[[1]]", b'{"a": null}', b"[null]", b'"../x"', b"", b"#N/A"),
    *("²".encode(), "٣".encode(), b"9999-12-31T23:59:59.999999Z", b'"0001-01-01T00:00:00+09:00"'),
]
_VALUE = re.compile(rb'"[^"\n]*"|[\w.:-]+|\[[^\[\]]*\]|\{[^{}]*\}')


def damage(data, chance):
    if data.startswith(b"PK") and chance.random() < 0.8:
        members = members_of(data)
        name = chance.choice(sorted(members, key=lambda name: "sheet" not in name)[:3])
        return zipped(members | {name: damage(members[name], chance)})
    for _ in range(chance.choice([1, 1, 2, 4])):
        start = chance.randrange(len(data) + 1)
        end, new = start + chance.choice([0, 1, 1, 5, 40]), chance.choice(BYTES)
        way = chance.randrange(8)
        if way < 4 and (value := _VALUE.search(data, start)):
            (start, end), new = value.span(), chance.choice(VALUES)
        elif way == 4:
            new = data[chance.randrange(len(data) + 1) :][: chance.choice([0, 8, 80])]
        elif way == 5:
            end, new = start + 1, chance.randbytes(1)
        elif way == 6 and chance.random() < 0.3:
            end, new = len(data), b""
        data = data[:start] + new + data[end:]
    return data


def attempt(folder, name, data):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(FIXTURES / "format-1", folder)
    (folder / name).write_bytes(data)
    before = snapshot(folder)
    result = curate(folder, *(word.format(folder / name) for word in READERS[name][1].split()))
    assert "\x1b" not in result.out + result.err
    if result.code:
        assert "Error: " in result.err
        assert snapshot(folder) == before
    elif snapshot(folder / "data") != {k[5:]: v for k, v in before.items() if k[:5] == "data/"}:
        shutil.rmtree(folder / "data/work", ignore_errors=True)
        opened = curate(folder, "status")
        assert opened.code == 0, opened.err
    return result


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    sound = READERS[name][0]
    sound = sound if isinstance(sound, bytes) else sound.encode()
    assert attempt(tmp_path / "space", name, sound).code == 0
    for number in range(FUZZ):
        data = damage(sound, random.Random(f"{SEED} {name} {number}"))
        try:
            attempt(tmp_path / "space", name, data)
        except Exception as error:
            error.add_note(f"The file held {data!r}")
            raise


@pytest.mark.slow
def test_no_byte_of_a_parquet_file_can_bring_the_process_down():
    sound = pd.DataFrame({"id": [1], "answer": "Hardly."}).to_parquet(store_schema=False)
    refused = 0
    for at, byte in product(range(len(sound)), (b"\x00", b"\x7f")):
        try:
            parse_table(sound[:at] + byte + sound[at + 1 :], "t.parquet")
        except curation.CurateError:
            refused += 1
    assert refused > len(sound) / 10
