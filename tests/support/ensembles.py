"""MusicXML with named parts and dynamics, in 4/4 with one division to a quarter note."""

import numpy as np

from tests.support.scores import note

_START = (
    "<attributes><divisions>1</divisions><time><beats>4</beats><beat-type>4</beat-type></time></attributes>"
)


def _direction(sign):
    return f"<direction><direction-type>{sign}</direction-type></direction>"


def dynamic(name):
    return _direction(f"<dynamics><{name}/></dynamics>")


def wedge(kind):
    return _direction(f'<wedge type="{kind}"/>')


def words(text):
    return _direction(f"<words>{text}</words>")


def ensemble(path, parts):
    listed = written = ""
    for index, (name, bars) in enumerate(parts.items()):
        listed += f'<score-part id="P{index}"><part-name>{name}</part-name></score-part>'
        measures = (
            f'<measure number="{n}">{_START * (n == 1)}{bar}</measure>' for n, bar in enumerate(bars, 1)
        )
        written += f'<part id="P{index}">{"".join(measures)}</part>'
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"<score-partwise><part-list>{listed}</part-list>{written}</score-partwise>", encoding="utf-8"
    )
    return path


def tune(path, seed, bars=24, instrument="Piano"):
    """Random quarter notes, with a p or an f every other bar."""
    rng = np.random.default_rng(seed)
    levels = rng.permutation(["p", "f"] * (bars // 4))
    written = [
        dynamic(levels[bar // 2]) * (bar % 2 == 0)
        + "".join(note(step, quarters=1) for step in rng.choice(list("CDEFGAB"), 4))
        for bar in range(bars)
    ]
    return ensemble(path, {instrument: written})
