import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from deadpan.analysis.production.performers import storage
from deadpan.core.errors import DeadpanError
from deadpan.music.curves import Curves
from deadpan.music.scorefile import read_score
from deadpan.workflows.performer_models import model_markings, model_sequence
from deadpan.workflows.performer_takes import material
from deadpan.workflows.surprise import model_apply, model_fit
from tests.support.performers import beat_table, marking_table
from tests.support.scores import BACK, musicxml, note
from tests.support.studies import STYLES, add_take, cli, edit, small_study


@pytest.fixture(autouse=True)
def _tables(monkeypatch, tmp_path):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.chdir(tmp_path)
    beat_table().to_csv("beats.csv", index=False)
    marking_table().to_csv("words.csv", index=False)


def test_persistence_from_the_command_line():
    options = ["--model", "persistence", "--setting", "score", "--target", "loudness", "--json"]
    result = json.loads(cli("model", "sequence", "beats.csv", *options).stdout)
    table, errors = beat_table(), []
    table["loudness"] /= table.groupby(["piece", "performer"])["loudness"].transform("max")
    for (piece, performer), rows in table.groupby(["piece", "performer"]):
        first = table["loudness"][(table["piece"] == piece) & (table["performer"] != performer)].mean()
        errors.append(np.mean(np.diff(rows["loudness"], prepend=first) ** 2))
    assert result["mse"] == pytest.approx(np.mean(errors))


def test_the_best_model_finds_the_shared_shape_that_the_lstm_cannot(tmp_path):
    found = model_sequence("beats.csv", pieces=["Waltz"], setting="score", target="tempo")
    mse = found.summary[found.summary["headline"]].set_index("model")["mse"]
    assert mse["best"] < mse["lstm"] / 3 and mse["lstm"] < mse["persistence"]
    assert len(found.summary) == 6  # no score, so no rhythm
    assert found.mse is None
    assert (tmp_path / "sequence-models" / "score-tempo-tests-lstm.csv").is_file()


def test_markings_in_mixed_metres_on_a_cluster():
    from distributed import LocalCluster

    options = {"markings": "words.csv", "model": "knn", "setting": "performer", "target": "loudness"}
    local = model_markings("beats.csv", **options)
    assert local.summary["features"].tolist() == ["B", "L", "T", "A"]
    assert set(local.errors["beats"]) == {4}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    with LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=1, dashboard_address=None) as workers:
        done = cli(
            "model",
            "markings",
            "beats.csv",
            *flags,
            "--scheduler",
            workers.scheduler_address,
            "-o",
            "far",
            "--json",
        )
    assert json.loads(done.stdout)["mse"] == pytest.approx(local.mse)


def test_a_table_as_people_save_it_gives_the_same_takes(tmp_path):
    table = beat_table().assign(beat=lambda t: t["beat"] + 1).rename(columns=str.upper)
    (tmp_path / "saved.csv").write_text("My beats\n\n" + table.to_csv(sep=";", decimal=",", index=False))
    clean, saved = (material(name, None, "words.csv", ()).takes for name in ("beats.csv", "saved.csv"))
    assert [take.digest for take in saved] == [take.digest for take in clean]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="time_s"), "no column 'time_s'"),
        (lambda t: t.drop(columns="bar"), "to give the metre"),
        (lambda t: t.drop(95), "bob/march has 47 beats"),
        (lambda t: t.drop(61), "bob/march lacks beats before row 63"),
        (lambda t: t[t["bar"] != 5], "ann/march lacks beats before row 18"),
        (lambda t: t.assign(bar=t["bar"] + t.index.isin(range(88, 96))), "bob/march parts from .* at row 90"),
        (lambda t: t.assign(loudness=-20), "rather than decibels"),
        (lambda t: t[t["performer"] < "c"], "a piece played by 3 performers"),
        (lambda t: t[t["bar"] < 5], "row 6: march has no beat 3 in bar 5"),
    ],
)
def test_mistakes_are_named(change, message):
    change(beat_table()).to_csv("beats.csv", index=False)
    with pytest.raises(DeadpanError, match=message):
        model_markings("beats.csv", markings="words.csv", setting="score")


def test_an_unplayed_ending_and_beats_counted_in_quavers_are_not_gaps():
    table = beat_table().assign(time_s=lambda t: t.index * 0.5, beat=lambda t: 3 * t["beat"])
    table["time_s"] += 0.5 * (table["bar"] > 4) * (table["piece"] == "march")  # a held beat before the leap
    table.assign(bar=table["bar"] + (table["bar"] > 4)).to_csv("beats.csv", index=False)
    assert len(material("beats.csv", None, None, ()).takes) == 12


def test_a_take_with_hardly_any_loudness_is_left_out_and_counted(tmp_path):
    table = beat_table()
    table.loc[2:47, "loudness"] = np.nan
    table.to_csv("beats.csv", index=False)
    found = model_sequence("beats.csv", model="persistence", setting="score", target="loudness")
    assert len(found.errors) == 11
    lost = set(table["performer"] + "/" + table["piece"]) - set(found.errors["take"])
    page = (tmp_path / "sequence-models/report.html").read_text()
    assert f"1 of 12 takes are left out: {lost.pop()}." in page


def test_a_model_of_bars_needs_the_metre_of_bare_beats():
    fitted = model_fit(
        "beats.csv", setting="performer", performer="ann", target="tempo", bar=True, output="m.npz"
    )
    take = Curves.from_table(beat_table().query("piece == 'waltz'")[["time_s"]][:48], name="new")
    with pytest.raises(DeadpanError, match="predicts bars"):
        model_apply(fitted, take)
    found = model_apply(fitted, take, piece="waltz")
    assert found[["bar", "beat"]][2:4].to_numpy().tolist() == [[1, 3], [2, 1]]
    assert found["observed"][0] == pytest.approx(take.time_s[3] / 3) and np.isnan(found["expected"].iloc[-1])


def test_a_saved_model_is_surprised_where_a_new_take_departs():
    table = beat_table()
    table.query("performer != 'dee'").to_csv("beats.csv", index=False)
    fitted = model_fit("beats.csv", markings="words.csv", setting="score", target="tempo", output="model.npz")
    rows = table.query("performer == 'dee' and piece == 'waltz'").reset_index(drop=True)
    rows.loc[31:, "time_s"] += 1.0
    take = Curves.from_table(rows, name="new", piece="waltz")
    found = model_apply("model.npz", take)
    pd.testing.assert_frame_equal(found, model_apply(fitted, take))
    assert found["surprise"].idxmax() == 30 and found["surprise"][30] > 5
    np.testing.assert_allclose(found["observed"], take.beat_period_s)
    with pytest.raises(DeadpanError, match="knows only its own pieces"):
        model_apply("model.npz", take, piece="tango")


def test_a_study_is_modelled_and_a_midi_take_applied(tmp_path):
    study = small_study(tmp_path / "study")
    options = ["--setting", "performer", "--target", "loudness", "-o", "ann.npz"]
    assert "--performer" in cli("model", "fit", study, *options).output
    assert "6 takes" in cli("model", "fit", study, *options, "--performer", "Ann").output
    score = (study / "scores" / "rise.musicxml").rename(tmp_path / "unheard.musicxml")
    done = cli("model", "apply", "ann.npz", study / "takes" / "bob" / "rise_1.mid", "--score", score)
    table = pd.read_csv(io.StringIO(done.stdout))
    assert table["beat"].tolist() == [1, 2, 3, 1, 2, 3]
    assert np.isfinite(table["surprise"]).all()


def marked_score(path):
    """Four bars of quarter notes, of which the first two are repeated."""

    def sign(xml):
        return f"<direction><direction-type>{xml}</direction-type></direction>"

    def notes(steps):
        return "".join(note(step, quarters=1) for step in steps)

    pause = note("G", "<notations><fermata/></notations>", 2)
    return musicxml(
        path,
        [
            sign("<words>Allegro\n vivace</words>") + sign("<dynamics><p/></dynamics>") + notes("CDEF"),
            notes("GA") + sign("<dynamics><f/></dynamics>") + notes("BA") + BACK,
            notes("E")
            + sign('<wedge type="crescendo"/>')
            + notes("C")
            + pause
            + sign('<wedge type="stop"/>'),
            sign("<words>a tempo</words>") + "<note><rest/><duration>1</duration></note>" + notes("FDC"),
        ],
    )


def words(takes):
    return [f"{event} {marking}" for event, marking, _ in takes[0].piece.markings.to_numpy()]


def test_markings_come_from_the_score_unless_a_table_gives_them(tmp_path):
    marked_score(tmp_path / "air.musicxml")
    pd.DataFrame({"piece": "air", "performer": "ann", "score": "air.musicxml", "time_s": range(24)}).to_csv(
        "t.csv"
    )
    expected = [
        "0 allegro",
        "0 p",
        "6 f",
        "8 allegro",
        "8 p",
        "14 f",
        "17 crescendo",
        "18 fermata",
        "20 a tempo",
    ]
    assert words(material("t.csv", None, None, ()).takes) == expected
    (tmp_path / "words.csv").write_text("piece,bar,marking\nair,3,ff\n")
    assert words(material("t.csv", None, "words.csv", ()).takes) == ["16 ff"]


def test_a_studys_markings_follow_its_excerpts_and_skipped_repeats(tmp_path):
    study = small_study(tmp_path / "study")
    path = marked_score(study / "scores" / "air.musicxml")
    written = path.read_text()
    path.write_text(written.replace(BACK, ""))
    for performer in ("ann", "bob", "cy"):
        add_take(study, performer, "air", 1, STYLES.get(performer, STYLES["ann"]))
    path.write_text(written)
    assert len(read_score(path)) == 22  # the takes leave out the repeat
    end = {"score": "scores/air.musicxml", "takes": "takes/{performer}/air_{take}.mid", "bars": "3-4"}
    edit(study, excerpts={"air": {}, "end": end})
    takes = material(study, None, None, ()).takes
    assert words(takes) == ["0 allegro", "0 p", "6 f", "9 crescendo", "10 fermata", "12 a tempo"]
    assert words(takes[3:]) == ["1 crescendo", "2 fermata", "4 a tempo"]
    found = model_markings(study, model="knn", setting="score", target="tempo")
    assert found.errors.groupby("piece")["beats"].first().to_dict() == {"air": 3, "end": 2}
    assert pd.read_csv("marking-models/markings.csv")["beat"].tolist() == [1, 11, 13, 3, 5]


class _Touch:
    def __reduce__(self):
        return open, ("touched", "w")


@pytest.mark.parametrize(("step", "message"), [(-1, "Fit the model again"), (1, "Upgrade")])
def test_a_model_of_another_format_is_not_misread(step, message):
    np.savez("other.npz", header=json.dumps({"format": storage.FORMAT + step}))
    with pytest.raises(DeadpanError, match=message):
        model_apply("other.npz", "take.mid")


def test_loading_a_model_runs_no_code(tmp_path):
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps(_Touch()))
    np.savez("objects.npz", header=np.array([_Touch()]))
    for name in ("pickled.npz", "objects.npz", "beats.csv"):
        with pytest.raises(DeadpanError, match="is not a model"):
            model_apply(name, "take.mid")
    assert not (tmp_path / "touched").exists()
