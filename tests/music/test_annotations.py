import pandas as pd
import pytest

from deadpan.core.errors import DeadpanError
from deadpan.music.annotations import read_annotations
from deadpan.music.mark_columns import labelled_bars


def read(tmp_path, text, name="marks.txt", rate=None):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_annotations(tmp_path / name, rate)


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1.1\n1.25\t1.2\n2.0\t2.1\n",
        '\ufeffTIME,LABEL\r\n0.500000000,"1.1"\r\n1.25,1.2\r\n\r\n2.0,2.1\r\n,\r\n',
        "Take 2 of the prelude\n\nTime;Label\n0,5;1.1\n1,25;1.2\n2;2.1\n",
        "2nd take\n2.0 2.1\n0.5   1.1\n# checked\n1.25 1.2",
        "0,5\t0,5\t1.1\n1,25\t1,25\t1.2\n2,0\t2,0\t2.1\n",
        "5.0E-01\t1.1\n1.25E+00\t1.2\n2.0E+00\t2.1\n",
        "Prelude\n\t0.5\t1.1\n\t1.25\t1.2\n\t2.0\t2.1\n",
        "0.5\t1.1\tlate\n1.25\t1.2\n2.0\t2.1\tunsure\n",
        "2.0,2.1,3\n0.5,1.1,1\n1.25,1.2,2\n",
        "0.5,1.1,\n1.25,1.2,\n2.0,2.1,\n",
        "time,label,note\n0.5,1.1,late\n1.25,1.2,\n2.0,2.1,\n",
        "Time (ms),label\n500,1.1\n1250,1.2\n2000,2.1\n",
        "time,measure_number,beat_number\n0.5,1,0\n1.25,,1.0\n2.0,2,0\n",
        "onsetMs,Label:\n500.0,1.1\n1250.0,1.2\n2000.0,2.1\n",
        "time,label\nms,bar.beat\n500.0,1.1\n1250.0,1.2\n2000.0,2.1\n",
        "Times in ms\n500.0,1.1\n1250.0,1.2\n2000.0,2.1\n",
        "Beat times in ms\ntime,label\n500.0,1.1\n1250.0,1.2\n2000.0,2.1\n",
        "# times tapped by Ann, checked\n0.5,1.1\n1.25,1.2\n2.0,2.1\n",
        "time,barNumber,Beat #\n0.5,1,1\n1.25,1,2\n2.0,2,1\n",
        "time,position\n0.5,1.1\n1.25,1.2\n2.0,2.1\n",
        "Bar,Beat,Time\n1,1,0.5\n1,2,1.25\n2,1,2\n",
        "0.5\t0.5\t1.1\n\\\t100\t2000\n1.25\t1.25\t1.2\n2.0\t2.0\t2.1\n",
        "FRAME,LABEL\n22050,1.1\n55125,1.2\n88200,2.1\n",
    ],
)
def test_marks_read_the_same_however_they_were_saved(tmp_path, text):
    marks = read(tmp_path, text, rate=44100)
    assert marks.to_dict("list") == {"time_s": [0.5, 1.25, 2], "label": ["1.1", "1.2", "2.1"]}


@pytest.mark.parametrize("text", ["0.5,7,120\n1.0,8,96\n1.5,9,104\n", "0.5,120,7\n1.0,96,8\n1.5,104,9\n"])
def test_bar_numbers_are_told_from_whole_values_on_either_side(tmp_path, text):
    assert read(tmp_path, text)["label"].tolist() == ["7", "8", "9"]


@pytest.mark.parametrize(
    ("top", "row", "loud"),
    [
        ("Bylsma 1979, onsets", "{t},{label}", False),
        ("Bylsma 1979, onsets", "{t},{db}", False),
        ("Sarabande, second take", "{t},{label}", False),
        ("Section,Time", "{label},{t}", False),
        ("Inter-onset interval,Time", "0.{db},{t}", False),
        ("Takt;Zeit", "{label};{t}", False),
        ("bar.beat,t (s)", "{label},{t}", False),
        ("Timing and dynamics study", "{t},{label}", False),
        ("Timing and dynamics study\ntime,tempo,label", "{t},{db},{label}", False),
        ("# recorded at -6 dB", "{t}\t{t}\t{label}", False),
        ("Time,dB\n(s),(SPL)", "{t},{db}", True),
        ("performed_onset_sec,onset", "{t},{label}", False),
        ("Time (s.ms),label", "{t},{label}", False),
        ("MS 1979,\nseconds,label", "{t},{label}", False),
        ("tempo,Time offset (s)", "{db},{t}", False),
        ("position,loudnessDB", "{t},{db}", True),
        ("# time,loudness,label", "{t},{db},{label}", True),
        ("###Dynamics\nTIME,VALUE,LABEL", "{t},{db},{label}", True),
        ("time,level_db", "{t},{db} dB", True),
        ("time,dynamics,dB", "{t},pp,{db}", True),
        ("Loudness in dB", "{t},{db}", True),
        ("Bylsma, loudness (sones)\nTIME,VALUE,LABEL", "{t},{db},{label}", True),
        ("Loudness in dB", "{t},{bar}", False),
        ("Tempo and loudness", "{t},{db}", False),
        ("Normalised to -23 LUFS", "{t},{db}", False),
        ("time,levelDb", "{t},{db}", True),
        ("time,loudness,tempo\ns,phon,bpm", "{t},{db},120", True),
        ("endTime,startTime", "{t}9,{t}", False),
        ("score time,time", "{bar}.0,{t}", False),
        ("onset_beat,onset_sec", "{bar}.0,{t}", False),
        ("length (s),time", "0.{bar},{t}", False),
        ("Bylsma's bar,time", "{bar},{t}", False),
        ("# beat times", "{t} {bar}", False),
        ("time,beat (ms)", "{t},5{db}", False),
        ("Onsets smoothed over 20 ms", "{t}", False),
        ("###data-type:\tGlobal Beat Dynamics", "{t}\t{db}", True),
    ],
)
def test_neither_a_title_nor_a_heading_picks_the_wrong_column(tmp_path, top, row, loud):
    times, levels = [1.0, 1.52, 2.1, 2.65, 3.15, 3.85, 4.37], [60, 62, 65, 61, 70, 58, 66]
    rows = [
        row.format(t=t, db=levels[n], bar=n // 3 + 1, label=f"{n // 3 + 1}.{n % 3 + 1}")
        for n, t in enumerate(times)
    ]
    marks = read(tmp_path, "\n".join([top, *rows]))
    assert marks["time_s"].tolist() == times and list(marks.get("loudness", [])) == levels * loud


@pytest.mark.parametrize("top", ["Time (ms)", "# time in ms", "Onsets in milliseconds"])
def test_a_lone_column_of_milliseconds(tmp_path, top):
    assert read(tmp_path, f"{top}\n500.0\n1250.0\n")["time_s"].tolist() == [0.5, 1.25]


@pytest.mark.parametrize(
    ("model", "loud"),
    [
        ('units="dB"', True),
        ('name="Loudness" units=""', True),
        ('name="Dynamics" units="bpm"', False),
        ("", False),
    ],
)
def test_a_layers_values_are_loudness_if_it_says_so(tmp_path, model, loud):
    points = '<point frame="60" value="-20.5"/><point frame="24" value="-31"/>'
    marks = read(tmp_path, f'<sv><model sampleRate="48" {model}/>{points}</sv>', "marks.svl")
    assert list(marks.get("loudness", [])) == [-31, -20.5] * loud


def test_a_position_in_whole_numbers_is_no_bar(tmp_path):
    assert read(tmp_path, "time,position\n0.5,1\n1.25,2\n2.0,3\n")["label"].tolist() == [""] * 3


def test_a_layer_file(tmp_path):
    points = '<point frame="24000" label="a"/><point frame="60000" label=""/>'
    text = f'<!DOCTYPE sonic-visualiser><sv><data><model sampleRate="48000"/><dataset>{points}</dataset></data></sv>'
    assert read(tmp_path, text, "marks.svl").to_dict("list") == {"time_s": [0.5, 1.25], "label": ["a", ""]}


@pytest.mark.parametrize(
    ("text", "rate", "message"),
    [
        ("", None, "holds no marks"),
        ("0.5\n1.O\n", None, "line 2: '1.O' is not a time"),
        ("0.O\n1.0\n1.5\n", None, "line 1: '0.O' is not a time"),
        ("n/a\t1.1\n1.0\t1.2\n", None, "line 1: 'n/a' is not a time"),
        ("\t1.1\n1.0\t1.2\n", None, "line 1: '' is not a time"),
        ("0.5\t1.1\n\t1.2\n1.5\t1.3\n", None, "line 2: '' is not a time"),
        ("0.5\n#DIV/0!\n1.5\n", None, "line 2: '#DIV/0!' is not a time"),
        ("#N/A,1.1\n1.0,1.2\n", None, "line 1: '#N/A' is not a time"),
        ("0.5\n1.1e9\n", None, "Give times in seconds"),
        ("0.5\n1.0\n0.5\n", None, "two marks at 0.5 s"),
        ("22050\n44100\n", None, "unit is unclear"),
        ("500\n1000\n1500\n", 44100, "unit is unclear"),
        ("2,165\n4,547\n6,71\n", 44100, "unit is unclear"),
        ("0.5,7,1\n1.0,8,2\n1.5,9,3\n", None, "several columns that could number the bars"),
        ("Mesure,Instant\n1.1,0.5\n1.2,1.0\n2.1,1.5\n2.2,2.0\n", None, "counts bars and beats"),
        ("time\n0:01.000\n", None, "line 2: '0:01.000' is not a time"),
        ("VALUE,LABEL\n4\n4.2\n", None, "no times"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, rate, message):
    with pytest.raises(DeadpanError, match=message):
        read(tmp_path, text, rate=rate)


def test_values_are_loudness_only_where_the_file_says_so(tmp_path):
    assert "loudness" not in read(tmp_path, "TIME,VALUE,LABEL\n0.5,120,a\n1.0,110,b\n")
    assert read(tmp_path, "time,Loudness\n0.5,12\n1.0,11\n")["loudness"].tolist() == [12, 11]
    for text in ('"###type:"\t"values"\t"dB"\n"0.5"\t"12"\t"1"\n', "### dB\n0.5\t12\t1\tnote\n"):
        assert read(tmp_path, text)["loudness"].tolist() == [12]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("0.3 1.1 1.2 2.1", {"bar": [0, 1, 1, 2], "beat": [2, 0, 1, 0]}),
        ("1,1 1,2 2,1", {"bar": [1, 1, 2], "beat": [0, 1, 0]}),
        ("1 2 3 1 2 3 4", {"bar": [1, 2, 3, 1, 2, 3, 4]}),
        ("1.0 2.0 3.0", {"bar": [1, 2, 3]}),
        ("1 2 3 1 2 3 1 2 3", {}),
        ("49.5 62.6 58.7", {}),
        ("a b", {}),
    ],
)
def test_bars_come_from_labels_that_count(labels, expected):
    assert {
        name: column.tolist() for name, column in labelled_bars(pd.Series(labels.split())).items()
    } == expected


def test_real_exports(corpus):
    folder = corpus("sonic-visualiser")
    onsets = read_annotations(folder / "brahms-excerpt/onsets-bars-1-12.txt")
    levels = read_annotations(folder / "brahms-excerpt/dB_per_beat-bars-1-12.txt")
    assert levels["time_s"].tolist() == pytest.approx(onsets["time_s"].tolist(), abs=0.001)
    assert levels["label"].tolist() == onsets["label"].tolist() == [str(bar) for bar in range(1, 13)]
    assert levels["loudness"].between(45, 75).all()
    for kind in ("1d", "2d", "2d-endtime"):
        for unit in ("samples", "seconds"):
            files = (folder / f"svcore/model-type-{kind}-{unit}{header}.csv" for header in ("", "-header"))
            plain, headed = (read_annotations(file, 44100)["time_s"] for file in files)
            assert plain[0] == headed[0] and 1 < plain[0] < 4
