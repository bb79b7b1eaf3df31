import shutil
import subprocess
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan import DeadpanError
from deadpan.analysis.perception.glmm.design import build_design
from deadpan.analysis.perception.glmm.formula import parse_formula
from deadpan.analysis.perception.glmm.variables import read_columns

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": _rng.integers(2, size=40),
        "x": _rng.uniform(1, 3, 40),
        "z": _rng.normal(size=40),
        "n": _rng.choice([1, 2, 10], 40),
        "a": _rng.choice(["p", "q", "r"], 40),
        "b": _rng.choice(["u", "v"], 40),
        "on": _rng.random(40) < 0.5,
        "my col": _rng.normal(size=40),
    }
)
VARIABLES = [
    *("x", "z", "a", "b", "on", "`my col`", "factor(n)", "log(x+1)", "scale(z)", "poly(x,2)", "I(-x^2/3)"),
    *("I(z>0)", 'I(a=="q")', 'relevel(factor(a),ref="r")'),
]


def sides(rng):
    """Models that hold every margin of their interactions. R and formulaic code the others differently."""
    shapes = ["{}+{}", "{}*{}", "{}*({}+{})", "{}*{}*{}", "({}+{}+{})^2", "{}/{}+{}", "{0}*{1}+{2}-{0}:{1}"]
    shape = rng.choice(shapes)
    intercept = "" if "}/{" in shape else rng.choice(["", "-1", "+0"])  # R would add an aliased column
    return shape.format(*rng.choice(VARIABLES, 3, replace=False)) + intercept


def test_the_columns_are_those_of_r(tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    rng = np.random.default_rng(1)
    formulas = [f"y ~ {sides(rng)}" for _ in range(120)]
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "formulas.txt").write_text("\n".join(formulas) + "\n")
    script = """d <- read.csv("table.csv", check.names = FALSE); d$on <- as.logical(d$on)
    for (f in readLines("formulas.txt")) {
        m <- model.matrix(as.formula(f), d)
        cat(colnames(m), "", format(colSums(m * sin(1:40)), digits = 15), sep = ";"); cat("\\n")
    }"""
    (tmp_path / "run.R").write_text(script)
    lines = subprocess.check_output(["Rscript", "run.R"], cwd=tmp_path, text=True).splitlines()
    for formula, line in zip(formulas, lines, strict=True):
        names, sums = (part.split(";") for part in line.split(";;"))
        design = build_design(formula, TABLE)
        assert design.names == names, formula
        np.testing.assert_allclose(
            np.sin(np.arange(1, 41)) @ design.x, np.array(sums, float), atol=1e-8, err_msg=formula
        )


_TOKENS = [
    *VARIABLES,
    *"~+-*/:^(),|01 y'`=<&.!%",
    "||",
    "==",
    "(1|a)",
    "(x|b)",
    "cbind(",
    "offset(",
    "I(",
    "poly(",
    "1e999",
    "99",
]
_TREES = st.recursive(
    st.sampled_from([*VARIABLES, "0", "1", "2", "n", "'p'"]),
    lambda part: st.builds(
        str.format,
        st.sampled_from(
            [f"{{}}{sign}{{}}" for sign in [*"+-*/:^<&", "=="]]
            + ["({}|{})", "({}||{})", "-{}", "({})", "poly({},{})", "relevel({},{})", "cbind({},{})"]
            + [f"{name}({{}})" for name in ("I", "log", "factor", "scale", "offset")]
        ),
        part,
        part,
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.one_of(
        st.text(max_size=20),
        st.lists(st.sampled_from(_TOKENS), max_size=8).map(lambda tokens: "y ~ " + "".join(tokens)),
        _TREES.map("y ~ {}".format),
        _TREES.map("{} ~ x".format),
    )
)
@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_design_or_an_explanation(formula):
    try:
        design = build_design(formula, TABLE)
    except DeadpanError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert design.x.shape == (40, len(design.names)) and np.isfinite(design.x).all()
        tree = parse_formula(formula).tree
        assert parse_formula(str(tree)).tree == tree


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x - system('ls')",
        "y ~ I(__import__('os'))",
        "y ~ " + "(" * 2000 + "x" + ")" * 2000,
        "y ~ " + "+".join("x" * 2000),
        "y ~ " + "I(" * 12 + "x" + ("+x" * 150 + ")") * 12,
        "y ~ " + "*".join(f"I(x + {n})" for n in range(40)),
    ],
    ids=["r", "python", "deep", "long", "long and deep", "explosive"],
)
def test_code_and_endless_formulas_are_refused(formula):
    with pytest.raises(DeadpanError, match=r"no function|more than"):
        build_design(formula, TABLE)


def test_column_types_and_merged_rows_do_not_change_the_design():
    formula, big = "y ~ a * on + scale(z) + offset(x) + (1 | n)", pd.concat([TABLE] * 30, ignore_index=True)
    big.loc[3, "z"], big.loc[5, "a"] = np.nan, None
    plain = build_design(formula, big)
    assert (len(plain.x), plain.dropped_rows) == (40, 2)
    np.testing.assert_array_equal(plain.offset[plain.cells], big.dropna()["x"])
    for table in (big.convert_dtypes(), big.astype(object), big.astype({"a": "category"})):
        other = build_design(formula, table)
        assert other.names == plain.names
        np.testing.assert_array_equal(other.x[other.cells], plain.x[plain.cells])


@given(
    st.lists(st.sampled_from(["b", "B", "a", "é", "10", "2", "nan", None]), max_size=8),
    st.sampled_from(["str", "string", object, "category"]),
    st.sampled_from([1, 1001]),
)
def test_text_is_coded_alike_in_short_and_long_tables_of_any_type(cells, dtype, copies):
    cells = ["c", *cells, "only beside a gap"]
    table = pd.DataFrame(
        {"g": pd.Series(cells * copies).astype(dtype), "x": ([1.0] * (len(cells) - 1) + [None]) * copies}
    )
    columns, rows = read_columns(table, ["g", "x"])
    kept = [cell for cell in cells[:-1] if cell is not None]
    codes, levels = columns["g"]
    assert [levels[code] for code in codes] == kept * copies and rows == len(codes)
    order = sorted(set(kept)) if dtype == "category" else ["10", "2", "a", "b", "B", "c", "nan", "é"]
    assert levels == [level for level in order if level in kept]


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0, "1", "0", 1, None]),
        pd.Series([False, 1, 0, True, None]),
        pd.Series([*map(Decimal, "0101"), None]),
        pd.Series([*map(Decimal, "0101"), None], dtype=pd.ArrowDtype(pa.decimal128(3, 1))),
        pd.Series([False, True, False, True, None], dtype="bool[pyarrow]"),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array([0, 1, 0, 1, np.nan]))),
        pd.Series([0, 1, 0, 1, np.nan], dtype=pd.SparseDtype(float, 0)),
        pd.Series(pd.to_timedelta([0, 1, 0, 1, None], "s")),
        pd.Series(pd.to_timedelta([0, 1, 0, 1, None], "s")).convert_dtypes(dtype_backend="pyarrow"),
    ],
    ids=lambda column: str(column.dtype),
)
def test_numbers_are_read_however_they_are_held(column, copies):
    columns, _ = read_columns(pd.DataFrame({"x": pd.concat([column] * copies)}), ["x"])
    assert columns["x"].dtype.kind in "biuf" and columns["x"].tolist() == [0, 1, 0, 1] * copies


def test_an_id_is_one_level_as_a_number_and_as_text():
    codes, levels = read_columns(pd.DataFrame({"who": [1, "1", 2.0, "2", "ann", None]}), ["who"])[0]["who"]
    assert (codes.tolist(), levels) == ([0, 0, 1, 1, 2], ["1", "2", "ann"])
    assert read_columns(pd.DataFrame({"who": [1, "01", 2]}), ["who"])[0]["who"].levels == ["01", "1", "2"]
