import csv
import errno
import os
import signal
import subprocess
import sys

import polars as pl
import pytest

from suffice import DataError, read_table
from suffice.data.files.writer import write_table
from suffice.safe_write import replacing

FRAMES = [
    pl.DataFrame({"n": [1], "label": [None]}),
    pl.DataFrame({"n": [0.1 + 0.2], "label": ['男, "x"\ny']}),
]


@pytest.mark.parametrize("extension", ["csv", "TSV", "csv.gz", "jsonl", "parquet", "arrow"])
def test_what_is_written_is_read_back(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    write_table(iter(FRAMES), path)
    assert read_table(path).rows() == [row for frame in FRAMES for row in frame.rows()]
    assert list(tmp_path.iterdir()) == [path]


def test_standard_output(capsysbinary):
    write_table([pl.DataFrame({"x": [1.5, None]})], None)
    assert capsysbinary.readouterr().out == b'x\n1.5\n""\n'


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text(tmp_path, dtype):
    risky = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"]
    plain = ["+", "-", "--", "-1", "+1.5", "-1e-3", "a=b", "A+"]
    frame = pl.DataFrame({"=name": pl.Series(risky + plain, dtype=dtype)}).with_columns(n=-1)
    write_table([frame], tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8", newline="") as file:
        labels, numbers = zip(*csv.reader(file), strict=True)
    assert list(labels) == ["'" + label for label in ["=name", *risky]] + plain
    assert set(numbers[1:]) == {"-1"}


@pytest.mark.parametrize(
    ("name", "message"), [("out.xlsx", "as .xlsx"), ("gone/out.csv", "no folder"), ("", "a folder")]
)
def test_places_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        write_table(FRAMES, tmp_path / name)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), DataError)],
)
def test_a_failure_leaves_the_old_file_alone(save, tmp_path, fault, raised):
    def frames():
        yield FRAMES[0]
        raise fault

    path = save("old")
    with pytest.raises(raised):
        write_table(frames(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def python(code, *arguments):
    imports = "import os, sys, time; from suffice.safe_write import *\n"
    return subprocess.Popen([sys.executable, "-c", imports + code, *arguments])


@pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")
class TestOnPosix:
    def test_a_kill_leaves_the_old_file_whole(self, save):
        path = save("old")
        code = (
            "with replacing(sys.argv[1]) as f: f.write(b'new'); f.flush(); os.kill(os.getpid(), 9)"
        )
        assert python(code, path).wait() == -signal.SIGKILL
        assert path.read_text() == "old"

    @pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
    def test_a_full_disk_leaves_the_old_file_whole(self, save, name):
        import resource

        path = save("old", name)
        frames = [pl.DataFrame({"n": pl.int_range(2_000, eager=True).hash(n)}) for n in range(20)]
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
        try:
            with pytest.raises(DataError, match=r"Cannot write.*too large"):
                write_table(frames, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert path.read_text() == "old"

    def test_permissions_and_links_are_kept(self, save, tmp_path):
        path, link = save("old"), tmp_path / "link"
        path.chmod(0o600)
        link.symlink_to(path)
        with replacing(link) as file:
            file.write(b"new")
        assert link.is_symlink()
        assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_updates_at_once_lose_none(save):
    path = save("0")
    code = """for _ in range(10):
        with locked(sys.argv[1]):
            count = int(open(sys.argv[1]).read())
            time.sleep(0.005)
            with replacing(sys.argv[1]) as file: file.write(b"%d" % (count + 1))"""
    assert [process.wait() for process in [python(code, path) for _ in range(3)]] == [0, 0, 0]
    assert path.read_text() == "30"
