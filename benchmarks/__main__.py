"""Runs each suite in a process of its own and prints Markdown tables."""

import argparse
import compileall
import os
import platform
import secrets
import subprocess
import sys
from importlib import import_module, metadata
from pathlib import Path

import leastwise

SUITES = {
    "arrays": "arrays",
    "layouts": "arrays",
    "doors": "arrays",
    "wide": "arrays",
    "precise": "arrays",
    "small": "arrays",
    "predicting": "models",
    "descent": "models",
    "models": "models",
    "corners": "corners",
    "second_pass": "corners",
    "lasso": "estimators",
    "quantiles": "estimators",
    "coverage": "coverage",
    "calibrating": "coverage",
    "app": "app",
    "startup": "processes",
    "csv": "processes",
    "text": "text_files",
    "typed_files": "typed_files",
    "memory": "processes",
    "spark": "cluster",
    "panels": "panels",
    "text_ids": "panels",
    "nist": "digits",
}
# These pin OpenBLAS to an older kernel, which would slow the peers.
UNFAIR = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
VERSIONS = (
    "numpy polars pandas scikit-learn scikit-learn-intelex statsmodels polars-ds glum pyfixest "
    "pyspark"
)


def describe(seed):
    cpu = Path("/proc/cpuinfo")
    models = [x for x in cpu.read_text().splitlines() if "model name" in x] if cpu.exists() else []
    name = models[0].split(": ")[1] if models else platform.processor()
    installed = {
        found.name.lower().replace("_", "-"): found.version for found in metadata.distributions()
    }
    versions = ", ".join(f"{peer} {installed.get(peer, 'absent')}" for peer in VERSIONS.split())
    print(f"{os.cpu_count()} cores of {name}; Python {platform.python_version()}; seed {seed}")
    print(versions, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=" ".join(SUITES))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(SUITES)}")
    if given.child:
        import numpy as np

        suite = getattr(import_module(f"benchmarks.{SUITES[given.suites[0]]}"), given.suites[0])
        print(f"\n### {given.suites[0]}\n\n{suite.__doc__}\n")
        return suite(np.random.default_rng(given.seed))
    describe(given.seed)
    # An installed package has its bytecode, as the peers have.
    compileall.compile_dir(Path(leastwise.__file__).parent, quiet=1)
    environment = {name: value for name, value in os.environ.items() if name not in UNFAIR}
    command = [sys.executable, "-u", "-m", "benchmarks", "--child", "--seed", str(given.seed)]
    runs = [subprocess.run([*command, name], env=environment) for name in given.suites or SUITES]
    return max(run.returncode for run in runs)


if __name__ == "__main__":
    sys.exit(main())
