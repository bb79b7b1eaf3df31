import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest

import deadpan
from deadpan.analysis.perception.exclusions import STOCK_REASON, exclude
from deadpan.cli.common import emit
from deadpan.core.tables import read_cells
from deadpan.experiment.paradigms import PARADIGMS
from deadpan.study.analysis_spec import ExcludeSpec
from deadpan.workflows.analyze import Report, analyse_responses
from deadpan.workflows.export import export
from deadpan.workflows.responses import load_responses
from tests.support.responses import simulated_table
from tests.support.studies import cli, edit, start_session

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
    assert both["R"].tolist() == pytest.approx(both["deadpan"].tolist(), abs=1e-3)


def results(*sources, **options):
    responses = load_responses(*sources, **options)
    found = Report(Path(), responses, analyse_responses(responses)[:1]).to_dict()
    found["excluded"] = dict(found["excluded"][["participant", "reason"]].to_numpy())
    with redirect_stdout(io.StringIO()) as said:
        emit(True, found | {"notes": None})
    return json.loads(said.getvalue())


@pytest.mark.parametrize("paradigm", PARADIGMS)
def test_an_export_gives_its_studys_results(study, tmp_path, paradigm):
    analysis = {
        "reference": "deadpan-timing",
        "margin": 0.5,
        "exclude": {"listeners": {"simulated-002": "ill"}},
    }
    edit(study, task={"paradigm": paradigm, "catch_trials": 1}, analysis=analysis)
    deadpan.simulate(study, 5)
    start_session(study, "left1", kind="simulated").answer("agree")
    path = export(study, simulated=True).paths["trials"]
    own, again = results(study, simulated=True), results(path)
    assert again.pop("methods").split(". ")[1:] == own.pop("methods").split(". ")[1:] and again == own
    assert own["excluded"] == {"simulated-002": "ill", "left1": "no usable trials"}
    alone = load_responses(
        shutil.copy(path, tmp_path), answers={"second": [], "first": []} if paradigm == "original" else None
    )
    assert (alone.paradigm, len(alone.trials), list(alone.excluded["reason"])) == (
        paradigm,
        own["trials"],
        ["ill"],
    )


def test_an_export_of_tables_keeps_their_task_and_contrasts(tmp_path):
    table = simulated_table(4).replace({"same": "up", "different": "down"})
    (mapping := tmp_path / "own.toml").write_text("analysis.contrasts.gap = { easy = 1, hard = -1 }")
    options = {"answers": {"up": [], "down": []}, "task": "two-choice", "mapping": mapping}
    path = export(table, output=tmp_path / "out", **options).paths["trials"]
    assert results(path.parent) == results(table, **options)
    assert results(path, keep={"condition": "easy"})["paradigm"] == "two-choice"
    table.assign(participant="new", group="new", rt_s=None).to_csv(path.with_name("more.csv"), index=False)
    assert len(load_responses(path.parent, **options | {"mapping": None}).listeners) == 5


def test_rules_apply_to_an_export_and_no_ones_own_reason_reaches_bids(exported, tmp_path):
    table = pd.read_csv(exported / "trials.csv")
    rows = table.index[table["excluded"].isna()]
    for row, column, value in zip(
        rows, ("interrupted", "underruns", "excluded"), (True, 2, "wept"), strict=False
    ):
        table.loc[row, column] = value
    made = export(table, exclude={"interrupted": True, "underruns": True}, output=tmp_path / "again")
    assert "wept" in made.paths["trials"].read_text() and "early" in made.paths["listeners"].read_text()
    shared = "".join(path.read_text() for path in made.paths["bids"].rglob("*") if path.is_file())
    assert "wept" not in shared and "early" not in shared
    for said in ("1 more: named by the experimenter (1)", "interrupted (1)", "audio underrun (1)"):
        assert said in shared


def test_every_rules_reason_may_be_shared():
    signs = {"training": 1, "catch": 1, "timed_out": 1, "interrupted": 1, "underruns": 1, "response": ""}
    rows = [{name: value} for name, value in signs.items()] + [{"rt_s": 0}, {"rt_s": 9}]
    people = [{"screening_passed": 0}, {"catch_accuracy": 0}, {"state": "unfinished"}, {"group": "neither"}]
    people += [{"group": "b"}, {}, {}, {}, {}]
    listeners = pd.DataFrame([{"participant": str(n), "group": "a"} | own for n, own in enumerate(people)])
    rows += [{"participant": name} for name in "012345670123456"]
    trials = pd.DataFrame([{"participant": "0", "response": "same"} | row for row in rows])
    rules = {name: True for name, field in ExcludeSpec.model_fields.items() if field.default is False}
    limits = {"rt_below_s": 1e-5, "rt_above_s": 2.5, "catch_accuracy_below": 0.8, "trials_below": 2}
    marked = exclude(trials, listeners, ExcludeSpec(**rules, **limits), 0)
    reasons = {*marked.trials["excluded"][:8], *marked.listeners["excluded"]} - {""}
    assert len(reasons) == 15 and all(map(STOCK_REASON.fullmatch, reasons))
