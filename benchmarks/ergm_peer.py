"""Time one fit in ergmx. Reads the job as JSON, and prints its CPU seconds and estimates (if any) as JSON."""

import json
import signal
import sys
import time
from pathlib import Path

import ergmx
import numpy as np


def graphs(path):
    import networkx as nx

    data = json.loads(Path(path).read_text(encoding="utf-8"))
    network = data["networks"]["net"]
    for wave, ties in enumerate(network["waves"]):
        graph = nx.DiGraph() if network["directed"] else nx.Graph()
        for actor in range(network["shape"][0]):
            values = {name: column[actor] for name, column in data["attributes"].items()}
            graph.add_node(actor, **{k: v[wave] if isinstance(v, list) else v for k, v in values.items()})
        graph.add_edges_from((i, j) for i, j, _ in ties)
        for name, matrix in (data.get("dyads") or {}).items():
            matrix = np.array(matrix, float)
            graph.graph[name] = matrix[wave] if matrix.ndim == 3 else matrix
        yield graph


def give_up(*_):
    raise TimeoutError


job = json.load(sys.stdin)
sys.path.append(job["networkx"])  # ergmx takes its data as graphs, but installs no graph library
waves = list(graphs(job["path"]))
signal.signal(signal.SIGPROF, give_up)
signal.setitimer(signal.ITIMER_PROF, job["limit"])
start = time.process_time()
try:
    if job["replicates"]:
        fit = ergmx.btergm(waves, job["terms"], R=job["replicates"], seed=job["seed"])
    else:
        fit = ergmx.ergm(waves[0], job["terms"], seed=job["seed"], eval_loglik=job["likelihood"])
    params = [float(x) for x in dict(fit.coef).values()]
except (TimeoutError, ergmx.DegeneracyError):
    params = None
print(json.dumps({"seconds": time.process_time() - start, "params": params}))
