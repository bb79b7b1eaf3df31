import pytest

import deadpan
from deadpan import DeadpanError
from deadpan.workflows.fit_table import fit_table
from tests.support.responses import simulated_table
from tests.support.studies import edit


def test_plain_tables_are_stacked(tmp_path):
    (tmp_path / "a.csv").write_text("Y,x,event\n1,0.5,trial\n,,pause\n")
    (tmp_path / "b.csv").write_text("event;x;y\ntrial;2;0\n")
    (tmp_path / "notes.csv").write_text("who,what\nann,late\n")
    table = fit_table([tmp_path], ["y", "x"], ["file"], keep={"event": "trial"})
    assert table[["y", "x", "file"]].to_numpy().tolist() == [[1, 0.5, "a"], [0, 2, "b"]]
    assert table.attrs["dropped"] == {"event is not trial": 1, "in notes.csv, which lacks a column": 1}
    (tmp_path / "c.csv").write_text("y,x\n" + "1,1\n" * 9 + "1,?\n")
    with pytest.raises(DeadpanError, match=r"row 11 of c\.csv, column 'x'"):
        fit_table([tmp_path], ["y", "x"])
    (tmp_path / "c.csv").write_text("y,z\n1,1\n")
    with pytest.raises(DeadpanError, match=r"c\.csv has no column 'x'"):
        fit_table([tmp_path], ["y", "x"])


def test_mapped_tables_keep_their_other_columns():
    source = simulated_table(2).assign(Tempo=["60", "72,5"] * 24).replace({"same": "s"})
    table = fit_table([source], ["said_signal", "tempo"], ["participant"], answers={"same": "s"})
    assert table["tempo"].tolist() == [60, 72.5] * 24
    assert table["said_signal"].tolist() == (source["response"] == "different").tolist()
    assert table["signal"].tolist() == source["correct_answer"].map({"s": -0.5, "different": 0.5}).tolist()


def test_a_group_may_be_headed_in_capitals():
    source = simulated_table(2).rename(columns={"participant": "PARTICIPANT"})
    table = fit_table([source], ["said_signal", "participant"], ["participant"], task="yes-no")
    assert table["participant"].tolist() == source["PARTICIPANT"].tolist()


def test_a_study_gives_its_trials_and_form_answers(study):
    deadpan.simulate(study, 2)
    table = fit_table([study], ["correct", "lessons_years"], simulated=True)
    assert table["lessons_years"].tolist() == [12] * 12 + [0] * 12 and table.attrs["dropped"] == {
        "training": 6
    }
    assert table["condition"].cat.categories[0] == "unaltered" and "simulated" in table.attrs["notes"][0]


def test_an_export_gives_the_trials_that_its_study_does(study):
    deadpan.simulate(study, 3)
    edit(study, analysis={"exclude": {"listeners": {"simulated-002": "asleep"}}})
    exported = deadpan.export(study, simulated=True).paths["trials"]
    table = fit_table([exported], ["correct"])
    assert table["correct"].tolist() == fit_table([study], ["correct"], simulated=True)["correct"].tolist()
    assert len(table) == 24 and sum(table.attrs["dropped"].values()) == 21
    assert table.attrs["notes"] == ["The table holds simulated sessions."]
    assert len(fit_table([exported], ["correct"], keep={"excluded": "training"})) == 9


def test_the_names_in_an_export_are_read_exactly(tmp_path):
    source = simulated_table(2).assign(front_end="lab", excluded="", performer_1="NA")
    source["condition"] = ["null", "0.5", "0.50"] * 16
    source["excerpt"] = ["1.1", "1.10"] * 23 + ["2", "practice"]
    source.to_csv(tmp_path / "trials.csv", index=False)
    names = ["condition", "excerpt", "performer_1"]
    for table in fit_table([tmp_path], names), deadpan.load_responses(tmp_path).trials:
        assert table[names].to_numpy().tolist() == source[names].to_numpy().tolist()


def test_exclusions_survive_the_export_of_other_softwares_tables(tmp_path):
    source = simulated_table(3)
    exported = deadpan.export(source, exclude={"listeners": {"S-00": "asleep"}}, output=tmp_path)
    path = exported.paths["trials"]
    for table in fit_table([path], ["correct"]), deadpan.load_responses(path).trials:
        assert table["participant"].tolist() == ["S-01"] * 24 + ["S-02"] * 24
