"""Files that declare too much, and files with random damage."""

import gzip
import random
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from networks.oracle import random_network

import suffice
from suffice import BayesianNetwork, DataError, SufficeError, TooLarge
from suffice.formats import networks

ROUNDS = 300
STATES = "".join(f"variable v{at} {{ type discrete [2] {{ a, b }}; }}\n" for at in range(41))
ROOTS = "".join(f"probability (v{at}) {{ table 0.5 0.5; }}\n" for at in range(1, 41))
WIDE = f"probability (v0 | {', '.join(f'v{at}' for at in range(1, 41))}) {{ default 0.5 0.5; }}"
LAUGHS = '<!DOCTYPE BIF [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><BIF>&b;</BIF>'
OUTSIDE = '<!DOCTYPE BIF [<!ENTITY a SYSTEM "secret.txt">]><BIF>&a;</BIF>'
HOSTILE = {
    "cells.bif": (STATES + ROOTS + WIDE, "2.2e\\+12 cells"),
    "states.bif": ("variable v { type discrete [999999999999] { a }; }", "lists 1"),
    "braces.bif": ("variable v " + "{" * 100_000, "Expected a block"),
    "comments.bif": ("/* " * 100_000, "no variables"),
    "brackets.net": (
        'node A { states = ("x"); } potential (A) { data = ' + "(" * 100_000 + "; }",
        "needs 1",
    ),
    "quotes.net": ('\\"' * 100_000, "Expected a block"),
    "variables.uai": ("MARKOV 999999999999", "limit on variables"),
    "states.uai": ("MARKOV 1 999999999999 0", "limit on the states"),
    "cells.uai": ("MARKOV 3 9999 9999 9999 1 3 0 1 2 999700029999", "cells"),
    "tables.uai": ("MARKOV 1 2 999999999999", "file ends"),
    "laughs.xml": (LAUGHS, "entity 'a' is not allowed"),
    "outside.xml": (OUTSIDE, "entity 'a' is not allowed"),
    "nested.xdsl": ("<a>" * 100_000, "nesting"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_refused_before_allocating(name, tmp_path):
    content, message = HOSTILE[name]
    (tmp_path / name).write_text(content)
    tracemalloc.start()
    try:
        with pytest.raises((DataError, TooLarge), match=message):
            suffice.load(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 3e7
    finally:
        tracemalloc.stop()


def test_gzip_that_is_too_large_or_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "MOST_BYTES", 1 << 20)
    path, packed = tmp_path / "n.bif.gz", gzip.compress(b" " * (1 << 24))
    path.write_bytes(packed)
    with pytest.raises(TooLarge, match="bytes of a network file"):
        suffice.load(path)
    path.write_bytes(packed[:200])
    with pytest.raises(DataError, match="damaged"):
        suffice.load(path)


def test_a_model_file_whose_arrays_do_not_fit_is_refused(tmp_path):
    typed = random_network(0, least_states=2)
    fitted = BayesianNetwork(typed.dag).fit(typed.sample(50, random_state=0)).model_
    parts = fitted.stored.statistics
    parts = replace(parts, families=parts.families | {"d3": parts.margins["d3"]})
    nodes = tuple(replace(node, table=np.ones(1)) for node in typed.model_.given_nodes)
    for model in (
        replace(typed.model_, given_nodes=nodes),
        replace(typed.model_, dag=suffice.Dag(nodes=typed.dag.nodes)),
        replace(fitted, stored=replace(fitted.stored, statistics=parts)),
    ):
        suffice.save(model, tmp_path / "n.suffice")
        with pytest.raises(DataError, match="damaged"):
            suffice.load(tmp_path / "n.suffice")


@pytest.mark.parametrize("extension", ["bif", "net", "xdsl", "xmlbif", "uai"])
def test_damage_gives_a_refusal_or_a_working_network(extension, tmp_path):
    path, chance = tmp_path / f"n.{extension}", random.Random(0)
    samples = []
    for discrete, continuous in [
        (4, 2 * (extension == "net")),
        (0, 3) if extension == "xdsl" else (2, 0),
    ]:
        suffice.save(random_network(1, discrete, continuous), path)
        samples.append(re.findall(rb"[\w.]+|\W", path.read_bytes()))
    odd = [
        b"",
        b"-1",
        b"0",
        b"nan",
        b"1e999",
        b"9" * 30,
        b"\0",
        b"\xff",
        b'"',
        b"\\",
        b"%",
        b"/*",
        b"/",
        b"*",
    ]
    refused = 0
    for _ in range(ROUNDS):
        words = list(chance.choice(samples))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(words))
            words[at : at + chance.choice([0, 1, 1, 1, 8])] = [
                chance.choice(chance.choice([odd, words]))
            ]
        path.write_bytes(b"".join(words))
        try:
            answers = suffice.load(path).marginals().values()
        except SufficeError:
            refused += 1
            continue
        assert all(sum(a.values()) == pytest.approx(1) for a in answers if hasattr(a, "values"))
    assert 0 < refused < ROUNDS
