"""Seeded: random tables survive any way of saving, and random damage gets a plain error."""

import csv
import gzip
import io
import os
import random
from contextlib import suppress

import polars as pl
import pytest

from suffice import SufficeError, read_table
from suffice.data.files.delimited import Dialect

SEEDS = range(int(os.environ.get("SUFFICE_FUZZ_SEEDS", 40)))
WORDS = ["red", "a, b", "c;d", 'say "hi"', "two\nlines", "男", "é", "tab\tbed", "=x", "p|q"]
SPLINTERS = [*(bytes([code]) for code in b'",;\t\n\r \0\xff-.e/{[\\'), b"NA", b'""', b"9" * 30]
MAKERS = [
    lambda chance: chance.randint(-999, 999),
    lambda chance: chance.randint(-999, 999) + 0.25,
    lambda chance: chance.choice(WORDS),
]


def random_table(chance):
    height = chance.choice([3, 20, 150])
    makers = [*chance.choices(MAKERS, k=chance.randint(1, 4))]
    table = {"id": list(range(height))}
    for index, make in enumerate(makers):
        table[f"c{index}"] = [make(chance) if chance.random() < 0.9 else None for _ in table["id"]]
    return table


def saved(table, chance):
    separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n"])
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    blank, trailing = chance.choice(["", "NA", "?"]), [""] * chance.choice([0, 0, 2])
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    for row in [table, *zip(*table.values(), strict=True)]:
        writer.writerow([blank if cell is None else cell for cell in row] + trailing)
        if chance.random() < 0.02:
            text.write(chance.choice(["", " ", separator * 2]) + end)
    return text.getvalue().encode()


def damaged(content, chance):
    for _ in range(chance.randint(1, 5)):
        at = chance.randrange(len(content) + 1)
        content = content[:at] + chance.choice(SPLINTERS) + content[at + chance.randint(0, 3) :]
    return content


def outcome(path):
    try:
        return read_table(path).rows()
    except SufficeError as error:
        return str(error)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_the_csv_module_writes_is_read_back(read, small_blocks, seed):
    chance = random.Random(seed)
    table = random_table(chance)
    assert read(saved(table, chance)) == table


@pytest.mark.parametrize("seed", SEEDS)
def test_both_parsers_agree_on_damaged_text(save, monkeypatch, seed):
    chance = random.Random(seed)
    path = save(damaged(saved(random_table(chance), chance), chance))
    quick = outcome(path)
    monkeypatch.setattr(Dialect, "is_regular", lambda *_: False)
    assert outcome(path) == quick


@pytest.mark.parametrize("seed", SEEDS)
def test_damage_gives_a_table_or_a_plain_error(save, small_blocks, seed):
    chance = random.Random(seed)
    table = random_table(chance)
    content = saved(table, chance)
    for whole in [content, gzip.compress(content), pl.DataFrame(table).write_ndjson().encode()]:
        with suppress(SufficeError):
            assert read_table(save(damaged(whole, chance))).width > 0
