"""What only real processes show: races, signals, pipes, imports and read-only installs."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from samples import blobs, mixed_table

import suffice

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and fork")


def start(line, **options):
    command = [sys.executable, "-m", "suffice", *line.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_updates_at_once_are_all_kept(run):
    run("fit first.csv --target price -o m.suffice")
    for process in [start("update m.suffice second.csv") for _ in range(3)]:
        process.communicate()
        assert process.returncode == 0
    assert suffice.load("m.suffice").model_.summary.rows == 800


def test_a_closed_pipe_stops_quietly(run):
    mixed_table(5000).write_csv("long.csv")
    run("fit first.csv --target price --ignore id -o m.suffice")
    with start("predict m.suffice long.csv") as process:
        assert process.stdout.readline() == b"prediction,lower,upper,sd\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_stops_cleanly_and_saves_nothing(folder):
    with start("fit - --target y -o m.suffice", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x,y\n" + b"1,2\n" * 100_000)  # More than a pipe holds.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"Stopped.\n"
    assert process.returncode == 130
    assert not (folder / "m.suffice").exists()


def test_a_write_that_runs_out_of_room_leaves_the_old_model(run, folder):
    import resource

    run("fit first.csv --target price -o m.suffice")
    before = (folder / "m.suffice").read_bytes()
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))}
    message = start("update m.suffice second.csv", **limit).communicate()[1]
    assert message.startswith(b"Error: Cannot write m.suffice")
    assert (folder / "m.suffice").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("--help", {"numpy", "polars"}),
        ("fit all.csv --target price --model regression -o m.suffice", {"numba", "sklearn"}),
        ("fit all.csv --target price -o m.suffice", {"sklearn"}),
    ],
)
def test_commands_import_only_what_they_use(folder, line, unused):
    result = python(
        "import sys; from suffice.cli.main import main\n"
        f"main({line.split()}, standalone_mode=False); print(*sys.modules)"
    )
    modules = set(result.stdout.splitlines()[-1].split())
    assert "click" in modules
    assert not unused & modules


def test_kernels_work_where_no_cache_can_be_written():
    result = python(
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from suffice import NaiveBayes\n"
        "model = NaiveBayes('gaussian', calibrate=False).fit([[0], [1], [8]], [0, 0, 1])\n"
        "print(model.predict([[9]]))"
    )
    assert result.stdout == "[1]\n", result.stderr


def both_models(_):
    X, y = blobs(140_000, 3)
    X = pd.DataFrame(X).assign(
        shop=np.array(["a", "b", None])[y],
        note=[f"one {n % 7} two three four five" for n in range(len(y))],
    )
    regression, classifier = (
        suffice.BayesianLinearRegression().fit(X, y),
        suffice.NaiveBayes().fit(X, y),
    )
    return np.append(regression.predict(X, True)[1][:5], classifier.predict_proba(X)[:5])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_workers_get_the_same_answers():
    expected = both_models(os.getpid())
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(both_models, range(4)))
    with multiprocessing.get_context("fork").Pool(2) as workers:
        answers += workers.map_async(both_models, range(2)).get(timeout=120)
    for answer in answers:
        np.testing.assert_allclose(answer, expected, rtol=1e-9)
