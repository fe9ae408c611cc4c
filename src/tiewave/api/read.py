"""Networks and attributes from files, or from data frames of the same shapes."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from tiewave import errors
from tiewave.api.panel import Network
from tiewave.data.coding import TieRule
from tiewave.data.covariates import AttributeTable
from tiewave.data.labels import Labels
from tiewave.data.notices import noting
from tiewave.data.rosters import stated
from tiewave.errors import DataError
from tiewave.io.attributes import read_attribute_table, read_roster
from tiewave.io.networks import labelled, read_waves
from tiewave.io.options import Options

_FOR_NETWORKS = ("layout", "sender", "receiver", "value", "nominations", "directed", "two_mode")


def read_network(
    source: Any,
    *,
    ties: TieRule | None = None,
    structural: bool | None = None,
    symmetrize: str | None = None,
    no_answer: Any = None,
    unknown: str = "error",
    actors: Any = None,
    alters: Any = None,
    **options: Any,
) -> Network:
    """A network from a file or data frame, a list of them with one per wave, or a pattern such as "w*.csv".

    It reads tie lists, nomination tables and matrices as text, Excel, SPSS or Stata; Siena's, Pajek's and
    UCINET's formats; GraphML; and R's matrices, arrays and statnet networks. No option is needed unless the
    file leaves something in doubt, and then the error names the option.

    ties, missing, structural, directed, two_mode, symmetrize, no_answer, unknown: as for `Network`.
    actors, alters: the roster, as a list of ids or a file with a column of them.
    layout: "ties", "nominations" or "matrix".
    sender, receiver, value, wave: columns of a tie list, by name or by number from 1. `value=False` makes
        every row a tie.
    id, nominations: columns of a nomination table: a list, a pattern such as "friend*", or a dict by wave.
    only: the rows to use, as in {"relation": "advice"}.
    group: the column within which ids are unique, if they start again in each class. Ids become "group/id".
    waves: labels for the files; or the values of the wave column to use, in order.
    rename, id_prefix: a dict or function that gives each id its new name; or text to take off its front.
    sheet, objects: the sheet or object to read, or one per wave.
    header, separator, decimal, encoding: how a text file is written. `header` is a line number, or False.
    """
    settings = _options(options, read_network.__kwdefaults__ or ())
    actors, alters = roster(actors, "actors"), roster(alters, "alters")
    with noting() as notes:
        waves: Any = read_waves(source, replace(settings, directed=None) if symmetrize else settings)
    columns = alters if settings.two_mode else actors
    for wave in waves if isinstance(waves, dict) else range(len(waves)):
        waves[wave] = labelled(waves[wave], actors, columns)
    network = Network(
        waves,
        settings.directed,
        settings.two_mode,
        ties=ties,
        structural=structural,
        symmetrize=symmetrize,
        no_answer=no_answer,
        unknown=unknown,
    )
    network.relation = replace(network.relation, actors=actors, alters=alters, notes=tuple(notes))
    return network


def read_dyads(source: Any, **options: Any) -> Any:
    """A dyadic covariate for `Panel`'s `dyads`: as `read_network`, but the values are kept as they are."""
    with noting():
        return read_waves(source, _options(options))


def read_attributes(source: Any, *, columns: Any = None, **options: Any) -> AttributeTable:
    """Attributes from a table, a list of tables with one per wave, or an R file.

    The result is a dict for `Panel`'s `attributes`: a Series for each constant attribute, and a frame of
    actors by waves for each changing one. Join two with `|`. Names are in lower case, with _ for spaces.

    id, wave: the column of ids, and that of waves in a long table.
    columns: those to read: a list, or a dict from the name you want to its column, or to a column per wave.
    missing: codes for a missing value: a list, or a dict of lists by column.
    only, group, waves, rename, id_prefix, sheet, objects, header, separator, decimal, encoding: as for
        `read_network`.
    """
    with noting():
        return read_attribute_table(source, _options(options, ["columns"], _FOR_NETWORKS), columns)


def roster(given: Any, option: str) -> Labels | None:
    """Ids from a list, a file, a data frame or what `read_attributes` returned."""
    if given is None:
        return None
    if isinstance(given, AttributeTable):
        if given.ids is None or given.ids.name is None:
            raise DataError(f"The attributes given as {option}= have no ids.")
        return stated(given.ids, option)
    return (
        read_roster(given)
        if isinstance(given, str | os.PathLike) or hasattr(given, "columns")
        else stated(given, option)
    )


def _options(given: Mapping[str, Any], also: Iterable[str] = (), without: Collection[str] = ()) -> Options:
    valid = [option.name for option in fields(Options) if option.name not in without]
    for keyword in given:
        if keyword not in valid:
            raise DataError(errors.unknown("keyword", keyword, [*valid, *also]))
    return Options(**given)
