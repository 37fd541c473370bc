"""Seeded tables with every sort of column."""

import numpy as np
import polars as pl

WORDS = ["late", "cold", "kind", "fresh", "cheap", "rude", "好吃", "café", "quick", "stale"]
PEOPLE = pl.DataFrame(
    {
        "sex": ["male"] * 4 + ["female"] * 4,
        "height": [6, 5.92, 5.58, 5.92, 5, 5.5, 5.42, 5.75],
        "weight": [180, 190, 170, 165, 100, 150, 130, 150],
        "foot": [12, 11, 12, 10, 6, 8, 7, 9],
    },
    strict=False,
)


def mixed_table(rows, seed=0):
    """Has the targets `price` and `grade`."""
    random = np.random.default_rng(seed)
    grade = random.integers(0, 3, rows)
    area = random.normal(100 + 10 * grade, 20)
    income = random.lognormal(grade / 2, 1.2)
    city = (grade + random.integers(0, 3, rows)) % 4
    notes = [" ".join(random.choice(WORDS[g : g + 8], 6)) for g in grade]
    return pl.DataFrame(
        {
            "area": area,
            "income": np.where(random.random(rows) < 0.1 + 0.1 * grade, np.nan, income),
            "city": [["Oslo", "Lima", "Pune", None][at] for at in city],
            "garden": random.random(rows) < 0.3 + 0.2 * grade,
            "built": (np.datetime64("1990-01-01") + random.integers(0, 9000, rows)),
            "note": notes,
            "price": 3 * area + 4 * income + 20 * city + random.normal(0, 10, rows),
            "grade": np.array(["low", "mid", "top"])[grade],
        }
    )


def awkward_table(rows, seed=0):
    """`mixed_table`, with the columns that leave a design short of rank or of digits."""
    table, random = mixed_table(rows, seed), np.random.default_rng(seed + 100)
    district = random.integers(0, 6, rows)
    return table.with_columns(
        year=pl.lit(2024),
        tenth=pl.lit(0.1),
        rooms=random.integers(1, 5, rows),
        baths=random.integers(10, 13, rows),
        district=pl.Series(np.array(list("abcdef"))[district]),
        region=pl.Series(np.where(district < 2, "north", "south")),
        debt=random.lognormal(0, 2.5, rows) * (random.random(rows) < 0.4),
        stamp=1e7 + random.normal(0, 30, rows),
        member=np.where(random.random(rows) < 0.5, 1.0, np.nan),
        unused=pl.lit(None),
    ).with_columns(feet=pl.col("area") * 10.75, all_rooms=pl.col("rooms") + pl.col("baths"))


def curved(rows, seed=0):
    """The target `y` has a wave, a bowl, a category and a pair in it, and noise of sd 0.5."""
    random = np.random.default_rng(seed)
    a, b, c, idle = random.uniform(-2, 2, (4, rows))
    town = random.integers(0, 5, rows)
    y = 3 * np.sin(2 * a) + b**2 + 0.5 * town + 0.7 * a * c + random.normal(0, 0.5, rows)
    names = np.array(["Ayr", "Ely", "Hull", "Rye", "York"])[town]
    return pl.DataFrame({"a": a, "b": b, "c": c, "idle": idle, "town": names, "y": y})


def hourly(rows, seed=0):
    """Three years of `y`, with a trend, a daily and a yearly wave, and 4 more on Saturdays."""
    random = np.random.default_rng(seed)
    hours = random.integers(0, 3 * 365 * 24, rows)
    days = hours / 24
    y = days / 365 + 3 * np.sin(2 * np.pi * days) + 2 * np.cos(2 * np.pi * days / 365.25)
    y += 4 * (hours // 24 % 7 == 5) + random.normal(0, 0.5, rows)
    monday = np.datetime64("2018-01-01", "us")
    return pl.DataFrame({"when": monday + hours * np.timedelta64(1, "h"), "y": y})


def linear(rows, columns, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    return X, 1 + X @ random.standard_normal(columns) + noise * random.standard_normal(rows)


def blobs(rows, columns=4, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    return random.standard_normal((rows, columns)) + random.normal(0, 1, (classes, columns))[y], y
