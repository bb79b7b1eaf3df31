import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import deadpan
from deadpan.core.tables import read_cells
from deadpan.workflows.export import export
from deadpan.workflows.responses import load_responses
from tests.support.responses import simulated_table
from tests.support.studies import cli, edit

TYPED = '=HYPERLINK("x")'
ITEMS = [
    {"name": "remarks", "type": "text", "text": "Anything else?"},
    {"name": "sex", "type": "choice", "text": "Your sex?", "choices": ["female", "rather not say"]},
    {"name": "liking", "type": "scale", "text": "Did you like it?"},
]


@pytest.fixture
def exported(study):
    task = {"confidence": 4, "catch_trials": 1, "forms": {"debrief": {"score": "sum", "items": ITEMS}}}
    edit(study, task=task, analysis={"exclude": {"listeners": {"simulated-002": "-left\tearly"}}})
    deadpan.simulate(study, 6)
    for path in study.glob("data/simulated/*.jsonl"):
        path.write_text(path.read_text().replace('"value":"simulated"', f'"value":{json.dumps(TYPED)}'))
    assert cli("export", study, "--simulated").exit_code == 0
    return study / "export"


def test_the_tidy_tables_are_described_and_read_back(study, exported):
    dictionary = pd.read_csv(exported / "dictionary.csv")
    for name, rows in dictionary.groupby("table"):
        assert list(rows["column"]) == list(pd.read_csv(exported / name).columns)
    assert "As in the source table" not in set(dictionary["meaning"])
    assert set(pd.read_csv(exported / "listeners.csv")["remarks"]) == {"'" + TYPED}
    assert set(read_cells(exported / "listeners.csv")["remarks"]) == {TYPED}
    direct, again = load_responses(study, simulated=True), load_responses(exported / "trials.csv")
    columns = [
        "participant",
        "group",
        "condition",
        "excerpt",
        "correct_answer",
        "response",
        "confidence",
        "rt_s",
    ]
    assert again.trials[columns].to_numpy().tolist() == direct.trials[columns].to_numpy().tolist()
    assert len(again.trials) == 5 * 12 and "simulated" in again.banner


def test_the_bids_dataset_passes_the_official_validator(study, exported):
    validator = shutil.which("bids-validator-deno", path=str(Path(sys.executable).parent))
    if not validator:
        pytest.skip("needs bids-validator-deno")

    def errors():
        command = [validator, exported / "bids", "--json", "--ignoreWarnings"]
        done = subprocess.run(command, capture_output=True, env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"})
        return [
            issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"
        ]

    assert errors() == []
    people = pd.read_csv(exported / "bids" / "participants.tsv", sep="\t")
    assert len(people) == 6 and not {"remarks", "started", "station"} & set(people)
    (exported / "bids" / "dataset_description.json").write_text("{}")
    assert errors()


def test_a_new_export_leaves_nothing_of_the_last(tmp_path):
    export(simulated_table(3), output=tmp_path)
    few = simulated_table(2).replace({"S-00": "s+01"}).query("correct_answer == 'same'")
    made = export(few, output=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("bids/sub-*")) == ["sub-001", "sub-002"]
    assert "no model could be fitted" in made.notes[-1] and not list(tmp_path.glob("**/*.R"))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lme4")
def test_the_r_script_reproduces_the_fits(tmp_path):
    table = simulated_table(10, 5).replace({"easy": '=é "🎹");stop(\\', "hard": "NA or 1"})
    table.loc[table["participant"] < "S-02", "response"] = table["response"].mask(
        table["confidence"] < 4, "same"
    )
    folder = tmp_path / "my export"
    export(table, reference="NA or 1", output=folder)
    code = 'invisible(capture.output(source("analysis.R"))); write.csv(comparison[-2])'
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    both = pd.read_csv(io.StringIO(done.stdout))
    assert both["model"].value_counts().to_dict() == {"main": 5, "thesis": 5}
    assert both["lme4"].tolist() == pytest.approx(both["deadpan"].tolist(), abs=1e-3)
