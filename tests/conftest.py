import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import deadpan
from tests.support.studies import small_study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

CORPORA = Path(os.environ.get("DEADPAN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("DEADPAN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def corpus():
    """corpus(name) is that corpus's folder. The test is skipped where it is absent."""

    def find(name):
        if not (CORPORA / name).is_dir():
            pytest.skip(f"needs the corpus '{name}' in the folder that DEADPAN_DATA names")
        return CORPORA / name

    return find


@pytest.fixture(scope="session")
def fluidsynth():
    from deadpan.stimuli.instruments.libfluidsynth import load_library

    if load_library() is None:
        pytest.skip("needs FluidSynth")


@pytest.fixture(params=["builtin", "fluidsynth"])
def synth(request):
    if request.param == "fluidsynth":
        request.getfixturevalue("fluidsynth")
    return request.param


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    folder = small_study(tmp_path_factory.mktemp("built"))
    deadpan.build(folder)
    return folder


@pytest.fixture
def study(_built, tmp_path):
    """A built study of one's own: two short excerpts and one for training, 2 performers, 2 takes."""
    return Path(shutil.copytree(_built, tmp_path / "study"))
