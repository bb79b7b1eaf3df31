import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan import DeadpanError, read_table
from deadpan.core.tables import read_cells, write_table
from tests.support.workbooks import ods

CLEAN = "who,level,x,y\nann,High,1.5,1\nann,High,1200.25,0\nbob,Low,-3,1\nbob,High,,0\n"
EXPECTED = {
    "who": ["ann", "ann", "bob", "bob"],
    "level": ["High", "High", "Low", "High"],
    "x": [1.5, 1200.25, -3, -99],
    "y": [1, 0, 1, 0],
}
SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"').replace("-3", "−3"),
    "negatives in brackets": CLEAN.replace("-3", "(3)"),
    "title": "Results, final\nExported,today\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nbob", "\n\n  \n,,,\nbob"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("who,level", "Who,LEVEL"),
    "label case": CLEAN.replace("bob,High", "bob,high."),
    "totals": CLEAN + "Total,,1198.75,2\n",
    "two files joined": CLEAN.replace("bob,Low", "who,level,x,y\nbob,Low"),
    "missing marker": CLEAN.replace(",,", ",None,"),
}


def saved(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


def values(path, **options):
    return read_table(path, EXPECTED, **options).fillna({"x": -99}).to_dict("list")


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert values(str(saved(tmp_path, SAVED[way]))) == EXPECTED


def test_workbooks_and_json(tmp_path):
    frame = pd.read_csv(saved(tmp_path, CLEAN))
    assert values(saved(tmp_path, frame.to_json(orient="records"), "t.json")) == EXPECTED
    frame.to_excel(tmp_path / "one.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    assert values(tmp_path / "one.XLSX") == EXPECTED
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        frame.head(2).to_excel(book, sheet_name="pilot", index=False)
        frame.to_excel(book, sheet_name="main", index=False)
    assert values(tmp_path / "two.xlsx", sheet="main") == EXPECTED
    with pytest.raises(DeadpanError, match=r"several sheets \(pilot, main\)"):
        read_table(tmp_path / "two.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "x,y\n", "no rows"),
        ("t.csv", 'x,y\n"1,234",1\n12,0\n', "row 2, column 'x': '1,234' may have a decimal comma"),
        ("t.csv", "x,y\n" + "1,1\n" * 9 + "about 2,0\n", "row 11, column 'x': 'about 2' is not a number"),
        ("t.csv", "x,y,z\n1,1,1\n1,5,0,1\n", "row 3, has more cells"),
        ("t.csv", "who,y\n" + "P1,1\n" * 9 + "p1,0\n", "row 11, column 'who': 'p1' may be a slip for 'P1'"),
        ("t.csv", 'x,y\n"1,1\n2,2\n', "cannot be read"),
        ("t.csv", "x,y\né,1\n".encode("cp1252"), "not UTF-8"),
        ("t.xlsx", "x,y\n1,1\n", "cannot be read"),
        ("t.json", json.dumps({"x": 1}), "not a list of records"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(DeadpanError, match=message):
        read_table(saved(tmp_path, content, name), EXPECTED)


def test_what_is_kept_apart(tmp_path):
    path = saved(tmp_path, 'Title\n,id,step,fx,fx,ok\n0,01,m3,None,"1,234",TRUE\n1,1,M3,echo,2,FALSE\n')
    table = read_table(path, ["step", "fx"], text=["id"])
    assert table.iloc[:, 1:].to_dict("list") == {
        "id": ["01", "1"],
        "step": ["m3", "M3"],
        "fx": ["None", "echo"],
        "fx.1": ["1,234", "2"],
        "ok": [True, False],
    }
    assert table.attrs["dropped"] == {"above the header": 1}


@given(st.lists(st.text('=+-@a1,;" \n', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(pd.DataFrame({"n": 1, "text": texts, "m": 2}), path)
    assert read_cells(path)["text"].tolist() == texts
    for cell in pd.read_csv(path, dtype=str)["text"]:
        assert cell[0] not in "=+-@" or len(cell) == 1 or cell[1:].replace(",", "").replace(" ", "").isdigit()


def test_a_workbook_with_a_damaged_directory_is_refused(tmp_path):
    pd.read_csv(saved(tmp_path, CLEAN)).to_excel(path := tmp_path / "t.xlsx")
    # Each member then claims to need version 25.5 of the zip format.
    path.write_bytes(re.sub(rb"(?s)(PK\x01\x02..).", lambda found: found[1] + b"\xff", path.read_bytes()))
    with pytest.raises(DeadpanError, match=r"t\.xlsx cannot be read"):
        read_cells(path)


def test_the_empty_rest_of_an_ods_sheet_does_not_count_towards_its_size(tmp_path):
    path = ods(tmp_path / "t.ods", (1, "x", "y", 16_382), (2, "1", "a", 16_382), (1_048_573, 16_384))
    assert read_table(path).to_dict("list") == {"x": [1, 1], "y": ["a", "a"]}
