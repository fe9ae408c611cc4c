"""On a cluster of local worker processes, results equal the local ones, also if a worker is killed."""

import os
import signal
from concurrent.futures import Executor

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import tiewave as tw
from tiewave.datasets import school, simulated_school

FORMULA = "friends ~ recip + transTrip + sameX(sex)"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


class Killing(Executor):
    """Kills one of the cluster's worker processes once the fourth task has been handed over."""

    def __init__(self, client):
        self.executor, self.tasks = client.get_executor(), 0
        self.victim = min(client.run(os.getpid).values())

    def submit(self, function, /, *arguments):
        future = self.executor.submit(function, *arguments)
        self.tasks += 1
        if self.tasks == 4:
            os.kill(self.victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        return future


def classes():
    return tw.SAOM([simulated_school(25, seed=seed) for seed in range(3)], FORMULA)


def bootstrap(**options):
    model = tw.TERGM(simulated_school(20, 17, seed=1), "friends ~ edges + mutual + memory()")
    return model.fit(method="mple", replicates=200, **options).to_frame()


JOBS = {
    "simulations": lambda **options: (
        classes().simulate([5] * 6 + [-2, 1.5, 0.1, 0.5], 50, **options).statistics
    ),
    "groups": lambda **options: classes().fit_groups(**options).meta,
    "bootstrap": bootstrap,
    "ergm": lambda **options: tw.ERGM(school(), "friends ~ edges + mutual", wave=1).fit(**options).to_frame(),
    "study": lambda **options: tw.power(classes(), [5] * 6 + [-2, 1.5, 0.1, 0.5], 2, **options).fits,
}


@pytest.mark.parametrize("job", JOBS)
def test_results_equal_the_local_ones(client, job):
    local = JOBS[job](seed=1)
    pd.testing.assert_frame_equal(JOBS[job](seed=1, executor=client.get_executor()), local, check_exact=True)


def test_a_fit_survives_the_loss_of_a_worker(client):
    model, executor = tw.SAOM(school(), FORMULA), Killing(client)
    local, remote = model.fit(seed=1), model.fit(seed=1, executor=executor)
    assert executor.victim not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame(), check_exact=True)
