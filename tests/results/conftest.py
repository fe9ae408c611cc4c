import check
import matplotlib
import pytest
from matplotlib import pyplot

import tiewave as tw

matplotlib.use("Agg")

COEVOLUTION = """friends ~ recip + transTrip + egoX(drink) + altX(drink) + simX(drink)
drink ~ quad + avSim(friends)"""


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def school():
    return check.load_panel("school45")


@pytest.fixture(scope="session")
def saom(school):
    return tw.SAOM(school, COEVOLUTION).fit(seed=1)


@pytest.fixture(scope="session")
def network_saom(school):
    return tw.SAOM(school, "friends ~ recip + fixed(transTrip, 0.2)").fit(seed=1)


@pytest.fixture(scope="session")
def ergm():
    return tw.ERGM(check.load_panel("ergm_directed"), 'net ~ edges + mutual + nodematch("group")').fit(seed=1)


@pytest.fixture(scope="session")
def tergm():
    return tw.TERGM(check.load_panel("tergm_turnover"), "net ~ edges + mutual + memory()").fit(seed=1)


@pytest.fixture(params=["saom", "ergm", "tergm"])
def fit(request):
    return request.getfixturevalue(request.param)
