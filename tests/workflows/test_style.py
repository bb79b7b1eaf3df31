import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import deadpan
from deadpan.cli.main import main

pytest.importorskip("hmmlearn", reason="needs the style extra")

QUICK = ["--features", "timing", "--states", 2, 3, "--permutations", 99]


def run(*arguments):
    return CliRunner().invoke(main, ["model", "style", *map(str, [*QUICK, *arguments])])


@pytest.fixture
def labels(tmp_path):
    rng, rows = np.random.default_rng(0), ["Our recordings", "File;Performer;School"]
    for n in range(12):
        time_s = np.cumsum(np.exp(rng.normal(0, [0.05, 0.2][n % 2], 80)))
        pd.DataFrame({"Time_s": time_s}).to_csv(tmp_path / f"{n}.csv", index=False)
        rows.append(f"{n}.csv;pianist {n};{['<b>strict', '=free'][n % 2]}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "labels.csv"


def test_own_beat_tables(labels, tmp_path):
    result = json.loads(run(labels, "-o", tmp_path / "out", "--json").stdout)
    assert (result["held_out"], result["accuracy"], len(result["fits"])) == ("performer", 1, 12)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "The styles differ" in page and "<b>strict" not in page
    likelihoods = pd.read_csv(tmp_path / "out" / "likelihoods.csv")
    assert len(likelihoods) == 24 and set(likelihoods["label"]) == {"<b>strict", "'=free"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3.csv", "30.csv", "row 6, column 'file': '30.csv' does not exist"),
        ("3.csv", "2.csv", "listed twice"),
        ("pianist 3", "", "row 6, column 'performer'"),
        ("Performer", "Who", "--label"),
        ("=free", "<b>strict", "1 labels"),
    ],
)
def test_mistakes_in_the_table(labels, old, new, message):
    labels.write_text(labels.read_text().replace(old, new))
    result = run(labels)
    assert result.exit_code == 2 and message in result.stderr


def test_own_midi_takes(tmp_path):
    deadpan.init(study := tmp_path / "study", "demo", synth="builtin")
    takes = sorted((study / "takes").glob("*/*_1.mid"))
    rows = [(take, take.parent.name, f"scores/{take.stem.rpartition('_')[0]}.musicxml") for take in takes]
    pd.DataFrame(rows, columns=["file", "performer", "score"]).to_csv(study / "labels.csv", index=False)
    result = run(study / "labels.csv", "--json")
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout)["held_out"] == "piece"
    assert len(json.loads(result.stdout)["fits"]) == len(takes)


def test_mazurkabl_by_table_and_by_period(corpus, tmp_path):
    data = ["--data", corpus("mazurkabl"), "--pieces", "m30-1", "--json"]
    table = "performer,year,era\nrubinstein,1966,old\nCortot,,old\nChiu,,new\nShebanova,,new\n"
    (tmp_path / "eras.csv").write_text(table)
    fits = pd.DataFrame(json.loads(run(tmp_path / "eras.csv", *data).stdout)["fits"])
    assert fits.groupby("label")["year"].agg(sorted).to_dict() == {"new": [1999, 2002], "old": [1951, 1966]}
    fits = pd.DataFrame(json.loads(run("--periods", 1960, 1995, *data).stdout)["fits"])
    years = fits.groupby("label")["year"]
    assert years.max()["early"] <= 1960 and years.min()["late"] >= 1995
    assert "Did you mean 'Rubinstein'" in run("--performers", "Rubenstein,Chiu", *data).stderr


def test_without_hmmlearn_the_extra_is_named(labels):
    code = "import sys; sys.modules['hmmlearn'] = None; from deadpan.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "model", "style", labels], capture_output=True)
    assert result.returncode == 2 and b"'style' extra" in result.stderr
