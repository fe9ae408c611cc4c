"""The same SAOM, fitted by RSiena."""

import numpy as np
from timing import RSCRIPT, ask_peer

import tiewave as tw
from tiewave.data.records import MISSING
from tiewave.saom.problem import AGREEMENTS

_TYPES = {"evaluation": "eval", "creation": "creation", "endowment": "endow", "rate": "rate"}


def _array(kind, values, **more):
    flat = [None if np.isnan(x) else x for x in np.ravel(values, order="F").tolist()]
    return {"kind": kind, "shape": np.shape(values), "values": flat, **more}


def _group(group):
    data, periods, variables = group.data, len(group.data.waves) - 1, {}
    for name in group.networks:
        waves = np.dstack([wave.toarray() for wave in data.networks[name].waves]).astype(float)
        kind = "two_mode" if data.networks[name].two_mode else "network"
        variables[name] = _array(kind, np.where(waves == MISSING, np.nan, waves))
    for name, variable in group.attributes.items():
        values = data.attributes[name]
        is_behaviour = variable.is_behaviour
        variables[name] = (
            _array("behaviour", values) if is_behaviour else _array("attribute", values[:, :periods])
        )
    for name in group.alter_attributes:
        variables[name] = _array("attribute", data.alter_attributes[name][:, :periods], second_mode=True)
    for name in group.dyads:
        variables[name] = _array(
            "dyad", np.dstack([matrix.toarray() for matrix in data.dyads[name][:periods]])
        )
    return {
        "actors": len(data.actors),
        "alters": len(data.alters),
        "variables": variables,
        "present": data.present,
    }


def _effect(parameter):
    (factor,) = parameter.factors
    named = [factor.attribute, factor.dyad, factor.w, None if factor.x == parameter.variable else factor.x]
    first, second, *_ = [*filter(None, named), "", ""]
    effect = {"variable": parameter.variable, "name": factor.effect.name, "type": _TYPES[parameter.kind]}
    return effect | {"first": first, "second": second, "p": None if factor.effect.p is None else factor.p}


def rsiena_fit(data, formula, model_options=None, **options):
    """One `siena07` run; `options` go to `sienaAlgorithmCreate`. Gives its CPU "seconds" and, unless it
    diverged, its overall convergence "ratio", "params" and "se". None if there is no R to ask."""
    if not RSCRIPT:
        return None
    problem = tw.SAOM(data, formula, **(model_options or {})).problem
    if problem.agreement:
        options["modelType"] = {name: AGREEMENTS.index(kind) + 2 for name, kind in problem.agreement.items()}
    request = {
        "groups": [_group(group) for group in problem.groups],
        "effects": [_effect(parameter) for parameter in problem.effects],
        "options": {"seed": 1, **options},
    }
    return ask_peer(RSCRIPT, "rsiena_fit.R", request)
