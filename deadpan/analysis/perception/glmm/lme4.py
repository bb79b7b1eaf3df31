"""The same model fitted by lme4 itself, through pymer4. R is slow to load and can crash, so it gets a subprocess."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from deadpan.analysis.perception.glmm.formula import parse_formula
from deadpan.analysis.perception.glmm.links import Link
from deadpan.analysis.perception.glmm.variables import Factor, read_columns
from deadpan.core.errors import DeadpanError

_REMEDY = "docs/mixed-models.md lists what to install."


def _environment() -> dict[str, str]:
    rscript = shutil.which("Rscript")
    if rscript is None or importlib.util.find_spec("pymer4") is None:
        raise DeadpanError(
            f"Fitting with lme4 needs deadpan's 'lme4' extra, and R's Rscript on the PATH. {_REMEDY}"
        )
    home = subprocess.run(
        [rscript, "--vanilla", "-e", "cat(R.home())"], capture_output=True, text=True
    ).stdout
    path = os.pathsep.join([str(Path(home, "bin")), os.environ["PATH"]])
    environment = os.environ | {"R_HOME": home, "PATH": path, "RPY2_CFFI_MODE": "ABI"}
    # A conda R's packages need its own C++ library, which must load before Python loads the system's.
    if (library := Path(home).parent / "libstdc++.so.6").exists():
        environment["LD_PRELOAD"] = str(library)
    return environment


def fit_with_lme4(formula: str, data: pd.DataFrame, link: Link) -> dict[str, Any]:
    """`logLik`, `singular`, `fixed_effects`, `messages` and `version`, under lme4's default control."""
    tree = parse_formula(formula).tree  # R sees only what the parser accepted, which runs no other function
    columns = {
        name: {"codes": values.codes.tolist(), "levels": values.levels}
        if isinstance(values, Factor)
        else values.tolist()
        for name, values in read_columns(data, tree.names())[0].items()
    }
    job = json.dumps({"formula": str(tree), "link": link, "columns": columns})
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [sys.executable, "-P", str(Path(__file__).with_name("lme4_worker.py")), str(result)]
        done = subprocess.run(
            command, input=job, env=_environment(), capture_output=True, text=True, errors="replace"
        )
        if not result.exists():
            reason = " ".join(done.stderr.strip().splitlines()[-2:])
            raise DeadpanError(f"pymer4 could not start R with its packages ({reason}). {_REMEDY}")
        found: dict[str, Any] = json.loads(result.read_text())
    if "error" in found:
        raise DeadpanError(f"lme4 could not fit the model: {found['error']}")
    return found
