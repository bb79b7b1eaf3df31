import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import deadpan
from deadpan.music.audio import read_audio
from deadpan.music.midi import read_midi
from tests.support.studies import cli, edit, sit


def run_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_demo(tmp_path):
    result = run_json("demo", tmp_path / "demo")
    assert (result["listeners"], result["trials"], result["simulated"]) == (26, 780, True)
    page = (tmp_path / "demo" / "results" / "report.html").read_text(encoding="utf-8")
    assert "The pianists and the listeners in this report are simulated" in page
    assert page.index("What listeners heard") < page.index("Table 6.4")
    assert 'src="http' not in page and 'href="http' not in page
    terms = pd.read_csv(tmp_path / "demo" / "results" / "thesis-6.4.csv")["term"]
    assert "same performer × deadpan-loudness" in set(terms)
    timing, loudness = (row["cue"] for row in result["cue_weights"]["overall"] if row["found"])
    assert "tempo-curve" in timing and loudness == "velocity-curve"


def test_vienna(tmp_path, corpus, synth):
    run_json("init", tmp_path, "--protocol", "vienna", "--data", corpus("vienna4x22"), "--synth", synth)
    stimuli = run_json("build", tmp_path)["stimuli"]
    assert len(stimuli) == 6 * 2 * 2 * 3 and stimuli[0]["synth"].startswith(synth)
    run_json(
        "simulate", tmp_path, "--listeners", 60, "--seed", 1, "--dprime", 1.5, "--dprime", "deadpan-timing=0"
    )
    rows = pd.DataFrame(run_json("analyze", tmp_path, "--simulated")["conditions"])
    assert rows.query("measure == 'dprime_yesno'")["estimate"].tolist() == pytest.approx(
        [1.5, 0, 1.5], abs=0.3
    )


def test_the_thesis_protocol_lists_what_it_waits_for(tmp_path):
    deadpan.init(tmp_path, "vaquero2019")
    result = cli("check", tmp_path)
    assert result.exit_code == 2
    for missing in ("nocturne-op9-2.musicxml", "bpm is missing", "pianist-2 has 0 of 4 takes", "training-1"):
        assert missing in result.stderr


def test_simulated_and_real_sessions_stay_apart(study):
    deadpan.simulate(study, 5)
    assert "--simulated" in cli("analyze", study).stderr
    sit(study)
    assert run_json("analyze", study)["listeners"] == 1
    assert run_json("analyze", study, "--simulated")["listeners"] == 5


def test_names_stay_text_in_the_report(study):
    edit(study, title="<script>x</script>", conditions={"=1+1": [], "<b>$a_$ ~ (x|y)": ["deadpan-timing"]})
    deadpan.build(study)
    deadpan.simulate(study, 8)
    page = deadpan.analyze(study, simulated=True).path.read_text(encoding="utf-8")
    assert "<script>x" not in page and "<b>$" not in page and "&lt;b&gt;$a_$ ~ (x|y)" in page
    assert "\n'=1+1," in (study / "results" / "conditions.csv").read_text(encoding="utf-8")


def test_single_file_commands(study, tmp_path):
    take, score = study / "takes" / "ann" / "rise_1.mid", study / "scores" / "rise.musicxml"
    played = pd.read_csv(io.StringIO(cli("notes", take).stdout))
    assert list(played) == ["onset", "offset", "pitch", "velocity"] and len(played) == 9
    assert [row["onset"] for row in run_json("notes", score)] == [0, 0, 1, 1.5, 2, 3, 3, 4, 5]

    cli("align", take, "--score", score, "-o", tmp_path / "links.csv")
    links = pd.read_csv(tmp_path / "links.csv")
    assert list(links) == ["score_id", "pitch", "onset"] and links["score_id"].nunique() == 9

    for name, options in {"timing": ["--bpm", 120], "loudness": ["--velocity", 20]}.items():
        cli(
            "transform",
            take,
            "--score",
            score,
            "--condition",
            f"deadpan-{name}",
            *options,
            "-o",
            tmp_path / f"{name}.mid",
        )
    assert read_midi(tmp_path / "timing.mid").onset_s - 0.25 == pytest.approx(
        [0, 0, 0.5, 0.75, 1, 1.5, 1.5, 2, 2.5]
    )
    assert set(read_midi(tmp_path / "loudness.mid").velocity) == {20}

    run_json("render", take, tmp_path / "loudness.mid", "-o", tmp_path / "out", "--synth", "builtin")
    (loud, rate), (soft, _) = (
        read_audio(tmp_path / "out" / f"{stem}.wav") for stem in ("rise_1", "loudness")
    )
    assert loud.max() > 5 * soft.max()
    assert loud.any(axis=1).argmax() == round(played["onset"][0] * rate)


def test_fit_and_sdt_commands(study):
    deadpan.simulate(study, 10).astype({"correct": int}).to_csv(study / "table.csv")
    fit = run_json("fit", study / "table.csv", "--formula", "correct ~ condition + (1 | participant)")
    assert (
        fit["logLik"] < 0 and {"term", "estimate", "se"} <= set(fit["fixed_effects"][0]) and "singular" in fit
    )
    counts = ["--hits", 80, "--misses", 20, "--false-alarms", 10, "--correct-rejections", 90]
    assert run_json("sdt", *counts)["dprime_yesno"] == pytest.approx(2.1231728)


def test_help_imports_no_heavy_library():
    code = "import sys, deadpan.cli.main; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("option", ["--dprime", "--criterion", "--listener-sd"])
def test_a_simulation_that_is_refused_keeps_the_last_one(study, option):
    deadpan.simulate(study, 2)
    assert cli("simulate", study, option, "nan").exit_code == 2
    assert len(list(study.glob("data/simulated/*.jsonl"))) == 2
