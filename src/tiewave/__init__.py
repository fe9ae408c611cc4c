"""Statistical models of social networks: SAOMs, ERGMs and temporal ERGMs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tiewave.errors import ConvergenceError, DataError, FormulaError, ModelError, TiewaveError
from tiewave.version import __version__

if TYPE_CHECKING:
    import tiewave.datasets as datasets
    from tiewave.api.ergm import ERGM as ERGM
    from tiewave.api.ergm import TERGM as TERGM
    from tiewave.api.fit import Fit as Fit
    from tiewave.api.fitting import interrupted as interrupted
    from tiewave.api.panel import Network as Network
    from tiewave.api.panel import Panel as Panel
    from tiewave.api.power import power as power
    from tiewave.api.power import simulate_panel as simulate_panel
    from tiewave.api.read import read_attributes as read_attributes
    from tiewave.api.read import read_dyads as read_dyads
    from tiewave.api.read import read_network as read_network
    from tiewave.api.saom import SAOM as SAOM
    from tiewave.api.saving import load as load
    from tiewave.api.table import table as table
    from tiewave.data.notices import DataWarning as DataWarning
    from tiewave.ergm.user_terms import ergm_term as ergm_term

# Names load on first use, so that `tiewave --help` need not wait for numba and pandas.
_HOMES = {
    "DataWarning": "data.notices",
    "ERGM": "api.ergm",
    "Fit": "api.fit",
    "Network": "api.panel",
    "Panel": "api.panel",
    "SAOM": "api.saom",
    "TERGM": "api.ergm",
    "datasets": "datasets",
    "read_attributes": "api.read",
    "read_dyads": "api.read",
    "read_network": "api.read",
    "read_study": "study.study",
    "power": "api.power",
    "simulate_panel": "api.power",
    "ergm_term": "ergm.user_terms",
    "interrupted": "api.fitting",
    "load": "api.saving",
    "table": "api.table",
}

__all__ = ["ConvergenceError", "DataError", "FormulaError", "ModelError", "TiewaveError", "__version__"]
__all__.extend(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tiewave' has no attribute {name!r}")
    home = import_module(f"tiewave.{_HOMES[name]}")
    return home if _HOMES[name] == name else getattr(home, name)


def __dir__() -> list[str]:
    return sorted(__all__)
