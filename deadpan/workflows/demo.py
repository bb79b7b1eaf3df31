"""The whole job on simulated pianists and listeners, with no download and no screen."""

from pathlib import Path

from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath
from deadpan.study.folder import Study
from deadpan.workflows.analyze import Report, analyze
from deadpan.workflows.build import build
from deadpan.workflows.init import init
from deadpan.workflows.simulate import simulate

# The story that the report should recover: listeners follow rubato and dynamics, and nothing else.
WEIGHTS = {"tempo-curve": 1.0, "velocity-curve": 1.0}


def demo(folder: StrPath = "demo-study") -> Report:
    """Create the demo study unless it is there, build it, simulate 26 listeners and write the report."""
    if not Path(folder, "study.toml").exists():
        init(folder, "demo")
    if not Study.open(folder).spec.simulated_performers:
        raise DeadpanError(f"{folder} holds a study that is not the demo. Choose another folder.")
    build(folder)
    simulate(folder, 26, seed=1, weights=WEIGHTS)
    return analyze(folder, simulated=True)
