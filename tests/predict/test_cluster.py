"""A two-worker Dask cluster on loopback gives one process's numbers."""

import os
import signal
import threading
import time

import joblib
import pandas as pd
import pytest

import cardiostat as cs

distributed = pytest.importorskip("distributed")
D = cs.datasets.cleveland()
JOBS = {
    "tuning": lambda **own: cs.compare_models(
        "cad ~ .", D, models=[cs.learner("knn", tune={"n_neighbors": [5, 15]})], resamples=cs.vfold(4), **own
    ),
    "search": lambda **own: cs.select_features(
        "cad ~ age + sex + cp + ca", D, method="forward", model="tree", resamples=cs.vfold(3), **own
    ),
}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("name", JOBS)
def test_the_same_numbers_as_one_process(client, name):
    before = tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        shared = JOBS[name]().tidy()
    assert tasks_done(client) > before
    pd.testing.assert_frame_equal(shared, JOBS[name](workers=1).tidy())


def test_a_worker_killed_midway(client):
    def job(**own):
        return cs.compare_models("cad ~ .", D, models=cs.learner("forest", n_estimators=40), **own).tidy()

    def kill():
        while tasks_done(client) < before + 2:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        killed.append(time.monotonic())

    before, victim, killed = tasks_done(client), min(client.run(os.getpid).values()), []
    threading.Thread(target=kill, daemon=True).start()
    with joblib.parallel_config(backend="dask"):
        shared = job()
    assert killed
    pd.testing.assert_frame_equal(shared, job(workers=1))
