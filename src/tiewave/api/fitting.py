"""Running an estimator: the progress bar, Ctrl-C, and what is left when it fails."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tiewave.api.fit import Fit
from tiewave.api.model import Model
from tiewave.errors import ConvergenceError, ModelError
from tiewave.inference.estimate import Estimate, Monitor

_interrupted: list[Fit] = []


def interrupted() -> Fit:
    """Where the latest fit stood when Ctrl-C stopped it. Save it, or go on with `.resume()`."""
    if not _interrupted:
        raise ModelError("No fit has been interrupted.")
    return _interrupted[-1]


def _someone_watches() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(progress: bool | None) -> Iterator[Callable[[str], None]]:
    """Gives a function that sets the bar's text. By default, only a terminal or a notebook has a bar."""
    if not (_someone_watches() if progress is None else progress):
        yield lambda text: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    # In a notebook rich would need ipywidgets; a carriage return works there as it does on a terminal.
    if "ipykernel" in sys.modules or not sys.stderr.isatty():
        end = "\r" if _someone_watches() else "\n"
        try:
            yield lambda text: print(
                f"{text:<80}" if end == "\r" else text, end=end, file=sys.stderr, flush=True
            )
        finally:
            print(" " * 80 + end if end == "\r" else "", end="", file=sys.stderr, flush=True)
        return
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda text: bar.update(task, description=text)


def run_fit(model: Model, estimator: Callable[[Monitor], Estimate], *, progress: bool | None = None) -> Fit:
    """A ConvergenceError or KeyboardInterrupt leaves this with `.last`, an unconverged Fit."""
    latest: Estimate | None = None
    latest_ratio = ""

    def monitor(stage: str, ratio: float | None = None, state: Estimate | None = None) -> None:
        nonlocal latest, latest_ratio
        latest = state or latest
        latest_ratio = latest_ratio if ratio is None else f", convergence ratio {ratio:.2f}"
        show(stage + latest_ratio)

    try:
        with progress_bar(progress) as show:
            return Fit(model, estimator(monitor))
    except ConvergenceError as error:
        if isinstance(last := error.last or latest, Estimate):
            error.last = Fit(model, replace(last, converged=False))
        raise
    except KeyboardInterrupt as stop:
        stop.last = latest and Fit(model, replace(latest, converged=False))  # type: ignore[attr-defined]
        if latest:
            _interrupted[:] = [stop.last]  # type: ignore[attr-defined]
            stop.add_note("tiewave.interrupted() is the fit so far: .resume() goes on, .save(path) keeps it.")
        raise
