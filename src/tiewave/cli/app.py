"""The commands and their options. Heavy imports wait until a command runs, so that --help is instant."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter, validators

from tiewave.cli.console import BAD_INPUT, fail, run
from tiewave.version import __version__

app = App(
    name="tiewave",
    version=__version__,
    help="Statistical models of social networks: SAOMs, ERGMs and temporal ERGMs.",
    help_epilogue="Exit codes: 0 done, 2 bad input, 3 no convergence, 130 interrupted.",
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), show_default=False),
)

_STUDY = Path("study.toml")
_POSITIVE = validators.Number(gte=1)

StudyPath = Annotated[Path, Parameter(help="The study file, or its folder; study.toml by default.")]
FitPath = Annotated[Path, Parameter(help="The study file (study.toml by default), or a saved fit.")]
Output = Annotated[Path | None, Parameter(name=("--output", "-o"), help="The folder of the results.")]
Seed = Annotated[int | None, Parameter(validator=validators.Number(gte=0), help="The random seed.")]
Workers = Annotated[int | None, Parameter(validator=_POSITIVE, help="Cores to use; all by default.")]
Draws = Annotated[int, Parameter(validator=_POSITIVE, show_default=True, help="The number of simulations.")]
Json = Annotated[bool, Parameter(negative=(), help="Print JSON, for scripts.")]
Report = Annotated[bool, Parameter(help="Write the report, which takes most of the time of a small fit.")]
Progress = Annotated[bool | None, Parameter(help="Show progress on stderr; by default on a terminal.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Running:
    """The options of every command that simulates."""

    output: Output = None
    seed: Seed = None
    workers: Workers = None
    progress: Progress = None
    json: Json = False


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class PerModel(Running):
    models: Annotated[
        tuple[str, ...], Parameter(name=("--model", "-m"), help="Only this model; may be repeated.")
    ] = ()


_RUNNING, _PER_MODEL = Running(), PerModel()


def _run(command: str, options: dict[str, Any]) -> int:
    options |= asdict(options.pop("running")) if "running" in options else {}
    as_json = options.pop("json")

    def job() -> Any:
        from tiewave.cli import commands

        return getattr(commands, command)(**options)

    return run(job, as_json=as_json)


@app.command(sort_key=0)
def demo(*, report: Report = True, running: Running = _RUNNING) -> int:
    """Fit a model of selection and influence to a simulated school, beside the true values."""
    return _run("demo", locals())


@app.command(sort_key=1)
def init(
    folder: Annotated[Path, Parameter(help="Where the data files are; here by default.")] = Path(),
    /,
    *,
    force: Annotated[bool, Parameter(negative=(), help="Replace an existing study.toml.")] = False,
    json: Json = False,
) -> int:
    """Draft a study.toml from the files in a folder."""
    return _run("init", locals())


@app.command(sort_key=2)
def describe(study: StudyPath = _STUDY, /, *, json: Json = False) -> int:
    """Read the data and describe them: density, degrees, missing data and change."""
    return _run("describe", locals())


@app.command(sort_key=3)
def effects(
    study: Annotated[
        Path | None, Parameter(help="The study file; study.toml, or else the simulated school.")
    ] = None,
    /,
    *,
    type: Annotated[
        Literal["saom", "ergm", "tergm"] | None, Parameter(help="By default that of the first model.")
    ] = None,
    search: Annotated[str, Parameter(help="Only those whose name or meaning has this text.")] = "",
    json: Json = False,
) -> int:
    """List the effects that are valid for the data."""
    return _run("effects", locals())


@app.command(sort_key=4)
def fit(study: StudyPath = _STUDY, /, *, report: Report = True, running: PerModel = _PER_MODEL) -> int:
    """Fit the models, print their tables, and write each saved fit, its estimates and its report."""
    return _run("fit", locals())


@app.command(sort_key=5)
def gof(
    study: FitPath = _STUDY,
    /,
    *,
    statistics: Annotated[
        tuple[str, ...],
        Parameter(name="--statistic", help="Only this one, such as outdegree; may be repeated."),
    ] = (),
    nsim: Draws = 1000,
    running: PerModel = _PER_MODEL,
) -> int:
    """Check the goodness of fit of the saved fits, and draw it."""
    return _run("gof", locals())


@app.command(sort_key=6)
def simulate(
    study: FitPath = _STUDY,
    /,
    *,
    nsim: Draws = 100,
    data: Annotated[
        bool, Parameter(help="Write the networks and behaviours too, not just their statistics.")
    ] = True,
    running: PerModel = _PER_MODEL,
) -> int:
    """Simulate from a model's params, or else from its saved fit."""
    return _run("simulate", locals())


def main(arguments: Sequence[str] | None = None) -> int:
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    try:
        command, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        return fail(f"{error} See tiewave --help.", "UsageError", BAD_INPUT, as_json="--json" in tokens)
    return command(*bound.args, **bound.kwargs) or 0
