"""MusicXML written out by hand, in 4/4 with one division to a quarter note."""

FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
BACK = '<barline><repeat direction="backward"/></barline>'


def note(step, marks="", quarters=4, octave=4):
    pitch = f"<pitch><step>{step}</step><octave>{octave}</octave></pitch>"
    return f"<note>{pitch}<duration>{quarters}</duration>{marks}</note>"


def ending(number, bar):
    start, stop = (
        f'<barline><ending number="{number}" type="{kind}"/></barline>' for kind in ("start", "stop")
    )
    return start + bar + stop


def musicxml(path, bars):
    time = "<time><beats>4</beats><beat-type>4</beat-type></time>"
    bars = [f"<attributes><divisions>1</divisions>{time}</attributes>{bars[0]}", *bars[1:]]
    measures = "".join(f'<measure number="{number}">{bar}</measure>' for number, bar in enumerate(bars, 1))
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<score-partwise><part>{measures}</part></score-partwise>", encoding="utf-8")
    return path
