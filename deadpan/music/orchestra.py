"""The instrument class of a part, from its name in English, Italian, German, French or Spanish."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from deadpan.core.errors import DeadpanError, suggest

UNKNOWN = "other"
# The first match counts, so a name comes before those that it contains: bass clarinet before bass.
_NAMES = {
    "english horn": r"engl\w* ?h(or)?n|cor\w* (angl|ingl)|c\.? ?ing\b",
    "bassoon": r"bass?oon|basson|fagot|\b(c?fg|fag|c?bsn|bn)\b",
    "clarinet": r"[ck]larinet|basset|\b(b?cl|clar|kl|klar)\b",
    "flute": r"flute|flaut|floe?te|recorder|ottavin|^piccolo\W*\d*$|\b(fl|picc)\b",
    "oboe": r"obo[ei]|hautbois|\b(ob|hb)\b",
    "saxophone": r"\bsax|saxo[pf]",
    "trombone": r"trombon|posaune|\b(tbn|trb|trbn|pos)\b",
    "trumpet": r"trumpet|tromb[ae]\b|trompet|clarin[oi]\b|[ck]ornet|flue?gelhorn|\b(tpt|trp|tr)\b",
    "horn": r"horn|hoerner|\b(corn[oi]|cors?|trompas?|hn|hr)\b",
    "tuba": r"tub[ae]|ophi[ck]leid|euphonium",
    "timpani": r"t[iy]mp|pauke|timbal|kettle|\bpk\b",
    "percussion": r"perc|schlag|drum|trommel|cassa|caisse|tambo?ur|triang|cymbal|becken|piatti|glock|xylo|celest",
    "harpsichord": r"harpsichord|cembalo|clavecin",
    "harp": r"harp|harfe|\barp[ae]",
    "piano": r"piano|[ck]lavier|keyboard|\b(pno|pf|[lr]h)\b|(left|right) hand",
    "organ": r"organ|orgel|orgue",
    "cello": r"cell[oi]|violonc|\b(vc|vcl|vlc)\b",
    "double bass": r"[ck]ontr[ae]b|double ?bass|string bass|violone|^bass[ie]\W*$|\b(cb|kb|db)\b",
    "violin": r"violin|violon|geige|\b(vn|vl|vln|vni)\b",
    "viola": r"viol[ae]|bratsche|^altos\b|\b(va|vla|vle|br)\b",
    "voice": r"voice|\bvoce|choir|\bchor|\bcoro\b|gesang|(sopran|tenor|bariton)\w*( solo| i+)?\W*$",
}
CLASSES = (*_NAMES, UNKNOWN)


def _plain(name: str) -> str:
    text = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    return " ".join(re.sub(r"[_\d]", " ", text).split())


def instrument_class(name: str) -> str:
    text = _plain(name)
    return next((found for found, pattern in _NAMES.items() if re.search(pattern, text)), UNKNOWN)


def instrument_classes(names: Sequence[str], mapped: Mapping[str, str]) -> list[str]:
    """Each part's class. `mapped` gives the class of a name, whatever its case or the part's number."""
    given = {_plain(name): found.strip().casefold() for name, found in mapped.items()}
    for found in given.values():
        if found not in CLASSES:
            raise DeadpanError(f"There is no instrument class '{found}'. {suggest(found, CLASSES)}")
    return [given.get(_plain(name)) or instrument_class(name) for name in names]
