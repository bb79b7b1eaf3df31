"""stored/1 is a simulated study as format 1 wrote it, without its sounds. It is never edited or made again."""

import shutil
from pathlib import Path

import pytest

import deadpan
from deadpan.experiment.session import Session
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from deadpan.study.manifest import current_manifest
from deadpan.study.trials import listener_table, trial_table


@pytest.fixture
def stored(tmp_path):
    return Study.open(shutil.copytree(Path(__file__).parent / "stored" / "1", tmp_path / "study"))


def test_the_manifest_still_fits_the_study_file_and_the_journals(stored):
    stimuli = current_manifest(stored)
    assert len(stimuli) == 36
    for journal in read_journals(stored, "simulated"):
        assert journal.header.build == stimuli[0].build
        assert journal.header.sounds <= {stimulus.sound for stimulus in stimuli}


def test_every_answer_is_read(stored):
    journals = read_journals(stored, "simulated")
    trials, listeners = trial_table(journals), listener_table(journals)
    assert listeners["state"].tolist() == ["finished", "finished", "unfinished"]
    assert listeners["group"].tolist() == ["musician", "non-musician", "unknown"]
    assert "".join(response[0] for response in trials["response"]) == "dsssssssssdssddsddsssdsdsdddsdsdd"
    assert (
        "".join(f"{rating:.0f}" for rating in trials["confidence"].dropna())
        == "324121321322411344114233332321"
    )
    assert deadpan.analyze(stored.root, simulated=True).to_dict()["trials"] == 27


def test_an_unfinished_session_resumes(stored):
    journal = read_journals(stored, "simulated")[-1]
    assert Session.resume(journal.path).step == journal.header.plan[20]
