"""Statistical models of social networks: SAOMs, ERGMs and temporal ERGMs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tiewave.errors import ConvergenceError, DataError, FormulaError, ModelError, TiewaveError
from tiewave.version import __version__

if TYPE_CHECKING:
    from tiewave import datasets as datasets
    from tiewave.api.effect_check import check_effect as check_effect
    from tiewave.api.effects import Path as Path
    from tiewave.api.effects import behaviour_effect as behaviour_effect
    from tiewave.api.effects import dyad_value as dyad_value
    from tiewave.api.effects import effects as effects
    from tiewave.api.effects import has_tie as has_tie
    from tiewave.api.effects import network_effect as network_effect
    from tiewave.api.effects import rate_effect as rate_effect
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
    from tiewave.study.study import read_study as read_study

# Names load on first use, so that `tiewave --help` need not wait for numba and pandas.
_HOMES = {
    "DataWarning": "data.notices",
    "ERGM": "api.ergm",
    "Fit": "api.fit",
    "Network": "api.panel",
    "Panel": "api.panel",
    "Path": "api.effects",
    "SAOM": "api.saom",
    "TERGM": "api.ergm",
    "behaviour_effect": "api.effects",
    "check_effect": "api.effect_check",
    "datasets": "datasets",
    "dyad_value": "api.effects",
    "effects": "api.effects",
    "ergm_term": "ergm.user_terms",
    "has_tie": "api.effects",
    "interrupted": "api.fitting",
    "load": "api.saving",
    "network_effect": "api.effects",
    "power": "api.power",
    "rate_effect": "api.effects",
    "read_attributes": "api.read",
    "read_dyads": "api.read",
    "read_network": "api.read",
    "read_study": "study.study",
    "simulate_panel": "api.power",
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
