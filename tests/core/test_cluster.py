"""A real cluster of processes on loopback gives the statistics of a local fit."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from samples import mixed_table

import suffice
from suffice import AdditiveRegression, BayesianLinearRegression, BayesianNetwork, NaiveBayes
from suffice.cli.main import main

pytestmark = pytest.mark.xdist_group("cluster")

# Sorted, so that partitions hold different levels and classes, and one holds only blanks.
TABLE = mixed_table(900).sort("city", "grade")
EDGES = [("grade", "city"), ("grade", "garden"), ("grade", "area")]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        yield client


def regression(data, probes=TABLE):
    return np.array(BayesianLinearRegression().fit(data, "price").predict(probes, return_std=True))


def additive(data, probes=TABLE):
    return np.array(AdditiveRegression().fit(data, "price").predict(probes, return_std=True))


def classifier(data, probes=TABLE):
    return NaiveBayes(calibrate=False).fit(data, "grade").predict_proba(probes)


def network(data, probes=TABLE):
    return BayesianNetwork(EDGES).fit(data).score_samples(probes)


def table_for(job):
    return TABLE.with_columns(pl.col("city").fill_null("Rome")) if job is network else TABLE


@pytest.mark.parametrize("job", [regression, additive, classifier, network])
def test_partitions_give_the_local_fit_and_predictions(client, job):
    table = table_for(job)
    partitioned = dd.from_pandas(table.to_pandas(), npartitions=7)
    assert_allclose(job(partitioned, partitioned), job(table, table), rtol=1e-7)


@pytest.mark.parametrize("job", [regression, classifier, network])
def test_a_worker_killed_midway_loses_nothing(client, job, tmp_path):
    marker = tmp_path / "killed"

    def die_once(part, partition_info=None):
        if partition_info["number"] == 4 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    table = table_for(job)
    partitioned = dd.from_pandas(table.to_pandas(), npartitions=7)
    doomed = partitioned.map_partitions(die_once, meta=partitioned)
    assert_allclose(job(doomed, table), job(table, table), rtol=1e-7)
    assert marker.exists()


def test_calibration_and_a_target_series_work_on_a_cluster(client):
    partitioned = dd.from_pandas(TABLE.to_pandas(), npartitions=5)
    model = NaiveBayes().fit(partitioned.drop(columns="grade"), partitioned["grade"])
    local = NaiveBayes().fit(TABLE, "grade")
    assert_allclose(model.predict_proba(TABLE), local.predict_proba(TABLE), atol=1e-5)


def test_the_command_line_sends_files_to_the_scheduler(client, tmp_path):
    for at, part in enumerate(TABLE.fill_nan(None).iter_slices(150)):
        part.write_csv(tmp_path / f"part{at}.csv")
    files, model = str(tmp_path / "part*.csv"), str(tmp_path / "model.suffice")
    cluster = ["--scheduler", client.scheduler.address]

    def run(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run("fit", files, "--target", "price", "-o", model, *cluster)
    assert_allclose(suffice.load(model).predict(TABLE), additive(TABLE)[0], rtol=1e-7)
    assert run("predict", model, files, *cluster) == run("predict", model, files)
    evaluate = ("evaluate", files, "--target", "price")
    assert run(*evaluate, *cluster) == run(*evaluate)
