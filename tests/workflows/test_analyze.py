import json

import numpy as np
import pandas as pd
import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.workflows.export import export
from deadpan.workflows.responses import load_responses
from tests.support.responses import simulated_table
from tests.support.studies import cli, edit, sit


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}


def test_the_rhythm_data_give_a_full_report_with_one_command(corpus, tmp_path):
    table = corpus("same-different-rhythm") / "trials.csv"
    columns = "response=value correct_answer=Stimuli2 condition=Duration excerpt=Pattern group=Musicianship_Category"
    options = [word for column in columns.split() for word in ("--column", column)]
    answers = ["--answer", "same=Ntrl", "--answer", "different=sdpl1,sdmi1"]
    result = json.loads(cli("analyze", table, *options, *answers, "-o", tmp_path, "--json").stdout)
    pooled = result["sdt"]["pooled"][0]
    assert [pooled[name] for name in ("hits", "misses", "false_alarms", "correct_rejections")] == [
        951,
        489,
        128,
        592,
    ]
    assert (result["listeners"], result["dropped"], result["model"]["converged"]) == (90, [], True)
    assert {row["group"] for row in result["groups"]} == {"Low", "Medium", "High"}
    assert "90 listeners (23 High, 34 Low, 33 Medium)" in result["methods"]
    assert {"report.html", "comparison.csv", "thesis-6.4.csv", "figures/groups.svg"} <= files(tmp_path)
    assert (tmp_path / "figures" / "listener-estimates.png").read_bytes().startswith(b"\x89PNG")
    again = load_responses(table, mapping=tmp_path / "mapping.toml")
    assert again.trials["response"].tolist() == pd.read_csv(tmp_path / "trials.csv")["response"].tolist()


def test_a_two_answer_task_with_confidence_and_two_front_ends(tmp_path):
    table = simulated_table(16, 20).replace({"same": "no", "different": "<b>yes"}).drop(columns="excerpt")
    table["front_end"] = np.where(table["participant"] < "S-08", "lab", "web")
    guessing = table["front_end"] == "web"
    table.loc[guessing, "response"] = np.random.default_rng(0).permutation(table.loc[guessing, "response"])
    report = deadpan.analyze(
        table,
        answers={"<b>yes": [], "no": []},
        exclude={"listeners": {"S-00": "<i>asleep"}},
        bootstrap=100,
        output=tmp_path,
    )
    result, page = report.to_dict(), report.path.read_text(encoding="utf-8")
    assert set(result["conditions"]["measure"]) == {"dprime_yesno", "c"} and result["thesis"] is None
    assert "Sensitivity was lower with the web front end than with the lab front end" in " ".join(
        report.findings
    )
    for text in ("Lab and web", "Area under the curve", "bootstrap from", "&lt;i&gt;asleep", "Diagnostics"):
        assert text in page
    assert "<b>" not in page and "differencing" not in page
    assert "We excluded 1 more: <i>asleep (1)." in (tmp_path / "methods.txt").read_text(encoding="utf-8")


def test_a_report_replaces_the_last_one_whole(study):
    results = study / "results"
    sit(study)
    edit(
        study,
        task={"confidence": 3},
        analysis={"contrasts": {"flat": {"unaltered": 1, "deadpan-timing": -1}}},
    )
    deadpan.simulate(study, 6)
    assert "contrast “flat”" in " ".join(deadpan.analyze(study, simulated=True).findings)
    assert {"roc-areas.csv", "figures/roc.png"} <= files(results)
    (results / "mine.csv").write_text("kept")
    deadpan.analyze(study)
    assert "mine.csv" in files(results) and not [name for name in files(results) if "roc" in name]
    assert not [path for path in results.glob("*.csv") if "simulated" in path.read_text(encoding="utf-8")]


def test_a_users_files_are_never_overwritten(tmp_path):
    simulated_table(2).to_csv(tmp_path / "trials.csv", index=False)
    before = (tmp_path / "trials.csv").read_bytes()
    with pytest.raises(DeadpanError, match="lies in the folder"):
        deadpan.analyze(tmp_path / "trials.csv", output=tmp_path)
    with pytest.raises(DeadpanError, match="would be overwritten"):
        export(simulated_table(2), output=tmp_path)
    assert files(tmp_path) == {"trials.csv"} and (tmp_path / "trials.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            lambda t: t[t["participant"] == "S-00"].drop(columns=["condition", "excerpt", "rt_s"]),
            "one listener",
        ),
        (lambda t: t.assign(response=t["correct_answer"]), "weak normal prior"),
        (lambda t: t.assign(response="same"), "one answer in 95% of trials"),
    ],
)
def test_thin_or_extreme_data_are_reported_as_such(tmp_path, change, expected):
    table = change(simulated_table(3).drop(columns="confidence"))
    assert expected in deadpan.analyze(table, output=tmp_path).path.read_text(encoding="utf-8")


def test_results_read_well_in_a_notebook(tmp_path):
    report = deadpan.analyze(simulated_table(6), output=tmp_path)
    assert report.findings[0] in repr(report) and "Holm p" in report.findings[0]
    assert "144 trials of 6 listeners" in repr(report.responses)
    assert "dprime_yesno" in repr(report.results) and len(repr(report.results)) < 3000
    formulas = ["correct ~ condition + (1 | participant)", "correct ~ 1 + (1 | participant)"]
    fit = deadpan.fit(report.responses.trials, formulas[0], compare=formulas[1:])
    assert set(fit.comparison["model"]) == set(formulas) and formulas[1] in repr(fit)
    assert repr(fit.random_effects[0]).startswith("SD of (Intercept) over participant: 0.")


@pytest.mark.parametrize(("write", "name"), [(deadpan.analyze, "results"), (export, "export")])
def test_a_rehearsal_does_not_replace_the_real_results(study, write, name):
    deadpan.simulate(study, 4)
    write(study, simulated=True)
    rehearsed = files(study / name)
    for number in range(3):
        sit(study, f"q{number}", number)
    write(study)
    real = (study / name / "trials.csv").read_text()
    write(study, simulated=True)
    assert "q0" in real and (study / name / "trials.csv").read_text() == real
    assert files(study / name / "simulated") == rehearsed


def test_an_unanswered_trial_is_exported_as_neither_right_nor_wrong(tmp_path):
    table = simulated_table().reset_index(drop=True)
    table.loc[0, "response"] = None
    exported = pd.read_csv(export(table, output=tmp_path).paths["trials"])
    assert exported["correct"].isna().tolist() == [True] + [False] * (len(table) - 1)
