import html

import pandas as pd
import pytest

import deadpan
from deadpan.analysis.perception.paradigms import analyse_paradigm
from deadpan.experiment.observers import Observer, Population
from deadpan.study.spec import read_spec
from deadpan.workflows.init import PROTOCOLS
from tests.support.manifests import scheduler
from tests.support.studies import edit

PLANTED = {"unaltered": 2.0, "deadpan-timing": 0.0, "deadpan-loudness": 1.4}
OTHERS = ["abx", "oddity", "original", "similarity"]


def analysed(name, listeners=300):
    plans, rows = scheduler(task={"paradigm": name}), []
    people = Population(PLANTED, dict.fromkeys(PLANTED, 0.2), listener_sd=0)
    trials = [trial for block in plans.blocks(0)[1:] for trial in block]
    for slot in range(listeners):
        observer = Observer(people, slot, name)
        for trial in trials:
            heard = {f"performer_{n}": sound.performer for n, sound in enumerate(trial.sounds, 1)}
            known = {column: getattr(trial, column) for column in ("excerpt", "condition", "correct_answer")}
            rows.append({"participant": slot, **known, **heard, "response": observer.judge(trial)})
    table = pd.DataFrame(rows).astype({"condition": pd.CategoricalDtype(list(PLANTED))})
    results = analyse_paradigm(name, table.assign(correct=table["response"] == table["correct_answer"]))
    return results.conditions.drop_duplicates("condition").set_index("condition"), results.contrasts


@pytest.mark.parametrize("name", OTHERS)
def test_the_planted_dprime_is_recovered(name):
    conditions, contrasts = analysed(name)
    for row in conditions.itertuples():
        # Three standard errors: all nine 95% intervals would cover only two times in three.
        reach = 1.5 * max(row.upper - row.estimate, row.estimate - row.lower)
        assert abs(row.estimate - PLANTED[row.Index]) <= reach
        assert (row.p_holm < 0.01) == (PLANTED[row.Index] > 0)
    assert (contrasts["p_holm"] < 0.01).all()


@pytest.mark.parametrize("name", OTHERS)
def test_each_protocol_s_task_gives_a_report(study, name):
    edit(study, task=read_spec(PROTOCOLS / name / "study.toml").task.model_dump(exclude_defaults=True))
    deadpan.simulate(study, 12, dprime=3.0)
    report = deadpan.analyze(study, simulated=True)
    assert report.to_dict()["paradigm"] == name
    assert (report.results.conditions["estimate"] > 1).all()
    assert report.findings[0] in html.unescape(report.path.read_text(encoding="utf-8"))
