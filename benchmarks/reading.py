"""Reading long tie lists, and each command of the command line, in processes of their own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, wall_seconds

READ = """
import json, resource, sys, time
import bs4, tiewave as tw
tw.read_network, tw.Panel
unit = 1 if sys.platform == "darwin" else 1024
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
before, start = peak(), time.perf_counter()
network = tw.read_network(sys.argv[1], no_answer=False, actors=range(int(sys.argv[2])))
ties = sum(wave.nnz for wave in tw.Panel(network).data.networks["network"].waves)
print(json.dumps([time.perf_counter() - start, peak() - before, ties]))
"""
COMMANDS = ("init --force", "describe", "effects", "fit --no-report", "fit", "gof", "simulate")
# A child starts with its parent's peak memory, so a small process has to stand in between.
LAUNCH = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"


def _python(*arguments: str, folder: Path) -> str:
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return done.stdout


def _tie_list(length: int, folder: Path) -> Row:
    """Two waves in which each actor names ten others."""
    actors = length // 20
    random = np.random.default_rng(1)
    sender = np.tile(np.repeat(np.arange(actors), 10), 2)
    step = (actors - 1) // 10
    receiver = (sender + 1 + step * (np.arange(length) % 10) + random.integers(step, size=length)) % actors
    table = pd.DataFrame(
        {"wave": 1 + np.arange(length) * 2 // length, "sender": sender, "receiver": receiver}
    )
    table.sample(frac=1, random_state=1).to_csv(folder / "ties.csv", index=False)
    seconds, memory, ties = json.loads(
        _python("-c", LAUNCH, "-c", READ, "ties.csv", str(actors), folder=folder)
    )
    assert ties == length
    return Row(
        f"Read a tie list of {length:,} rows",
        seconds,
        remark=f"{actors:,} actors, peak {memory / 1e6:.0f} MB",
    )


def _command(line: str, folder: Path, remark: str = "") -> Row:
    _, seconds = wall_seconds(lambda: _python("-m", "tiewave", *line.split(), folder=folder))
    return Row(f"tiewave {line}", seconds, remark=remark)


def rows() -> Iterator[Row]:
    import tiewave as tw

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for length in (100_000, 1_000_000):
            yield _tie_list(length, folder)
        yield _command("--help", folder)
        _command("demo", folder)  # compiles, if nothing has yet
        yield _command("demo", folder)
        for pupils in (30, 300):
            school = folder / str(pupils)
            tw.datasets.simulated_school(pupils, seed=1).write(school)
            _command("init", school)
            _command("fit --no-report", school)
            yield from (_command(line, school, f"{pupils} pupils, 3 waves") for line in COMMANDS)


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
