"""A damaged file is read into something sound, or refused by name. Nothing else may come out."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.core.tables import read_cells, typed_table
from deadpan.music.annotations import read_annotations
from deadpan.music.mark_columns import labelled_bars
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.rhythm.rules import DEFAULT_RULES, read_rules
from deadpan.music.scorefile import read_score
from deadpan.study.spec import read_spec
from tests.support.fuzz import damaged
from tests.support.scores import BACK, FORWARD, ending, note

TIED, STOPPED = (note("G", f'<tie type="{kind}"/>', 6) for kind in ("start", "stop"))
MUSICXML = f"""<score-partwise>
<part id="P1">
<measure number="0">
<attributes><divisions>2</divisions><time><beats>3</beats><beat-type>4</beat-type></time></attributes>
<attributes><transpose><chromatic>2</chromatic></transpose></attributes>
{note("C", quarters=2)}
</measure>
<measure number="1">
{FORWARD}
<note><grace/><pitch><step>D</step><alter>1</alter><octave>4</octave></pitch></note>
{note("E", quarters=6)}
{note("A", "<chord/>", 6)}
<backup><duration>6</duration></backup>
<forward><duration>2</duration></forward>
{note("C", "<voice>2</voice>", 4, 3)}
</measure>
<measure number="2">{ending("1", TIED)}{BACK}</measure>
<measure number="3">{ending("2", TIED)}<sound fine="yes"/></measure>
<measure number="4">{STOPPED}<sound dacapo="yes"/></measure>
</part>
</score-partwise>"""
MATCH = """info(matchFileVersion,1.0.0).
info(midiClockUnits,480).
info(midiClockRate,500000).
scoreprop(timeSignature,3/4,0:1,0,-1.0000).
scoreprop(timeSignature,6/8,2:1,0,3.0000).
snote(n1,[C,n],4,0:1,0,1/4,-1.0000,0.0000,[v1,staff1])-note(n0,60,10,400,50,0,0).
snote(n2,[D,#],4,1:1,0,0,0.0000,0.0000,[v1,staff1,grace])-deletion.
snote(n3,[E,n],4,1:1,0,3/4,0.0000,3.0000,[v1,staff1])-note(n1,64,500,1900,60,0,0).
snote(n4,[G,n],4,2:1,0,3/4,3.0000,9.0000,[v1,staff1])-note(n2,67,2000,3000,60,0,0).
"""
MIDI = bytes.fromhex(
    "4d546864 00000006 0001 0001 0060 4d54726b 0000002a 00 ff 51 03 07 a1 20  00 ff 58 04 03 02 18 08"
    "00 90 3c 50  10 b0 40 7f  50 80 3c 00  00 90 40 50  60 40 00  00 b0 40 00  00 ff 2f 00"
)
LAYER = """<sv><data>
<model id="1" sampleRate="44100"/>
<dataset><point frame="4410" label="1.1"/>
<point frame="30000" label="1.2"/></dataset>
</data></sv>"""


def score(path):
    read = read_score(path)
    assert len(read) and ((read.pitch >= 0) & (read.pitch < 128)).all()
    assert (read.duration_quarters >= 0).all() and (np.abs(read.offset_quarters) < 1e6).all()
    assert (read.bars.beat_quarters > 0).all() and (read.bars.end_quarters >= read.bars.start_quarters).all()
    assert ((read.bars.end_quarters - read.bars.start_quarters) / read.bars.beat_quarters).sum() < 1e7


def take(path):
    read = read_midi(path)
    assert (read.offset_s >= read.onset_s).all() and midi_bytes(read)


def marks(path):
    read = read_annotations(path, 44100)
    assert (read["time_s"].diff().dropna() > 0).all() and read["time_s"].between(-1e6, 1e6).all()
    assert all(len(column) == len(read) for column in labelled_bars(read["label"]).values())


def table(path):
    assert len(typed_table(read_cells(path), path, ["x", "y"], ["who"]))


def rules(path):
    assert all(abs(step.position) < 1 for step in read_rules(path).run()[1])


def study_file(path):
    assert read_spec(path).design_hash


FILES = {
    "score.musicxml": (MUSICXML.encode(), score),
    "score.match": (MATCH.encode(), score),
    "score.mid": (MIDI, score),
    "take.mid": (MIDI, take),
    "marks.csv": (b"TIME,LOUDNESS,LABEL\n0.5,3.1,1.1\n1.0,4.2,1.2\n1.6,3.9,2.1\n", marks),
    "marks.txt": (b"0.5\t1.1\n1.0\t1.2\n1.6\t2.1\n", marks),
    "marks.svl": (LAYER.encode(), marks),
    "table.csv": (b'Title\nwho,x,y\nann,1.5,1\n"bob, jr",2,0\nann,-3,1\n', table),
    "table.json": (b'[{"who": "ann", "x": 1, "y": 0},\n{"who": "bob", "x": 2.5, "y": [1]}]', table),
    "my.rules": (DEFAULT_RULES.read_bytes(), rules),
    "study.toml": (
        (Path(deadpan.__file__).parent / "protocols/vaquero2019/study.toml").read_bytes(),
        study_file,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_the_whole_file_is_read(tmp_path, name):
    content, read = FILES[name]
    (tmp_path / name).write_bytes(content)
    read(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_damage_is_refused_by_name(tmp_path_factory, name, data):
    content, read = FILES[name]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(data.draw(damaged(content)))
    try:
        read(path)
    except DeadpanError as error:
        assert name in str(error)
