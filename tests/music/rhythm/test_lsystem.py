import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.core.errors import DeadpanError
from deadpan.music.rhythm import lsystem
from deadpan.music.rhythm.lsystem import LSystem
from deadpan.music.rhythm.rules import parse_rules, read_rules


def derive(axiom, generations, *lines, seed=0):
    text = "\n".join([f"axiom: {axiom}", f"generations: {generations}", *lines])
    return parse_rules(text).system.derive(seed)


def test_the_derivation_of_section_c3():
    # The thesis numbers the first rewriting 0.
    words = ["B", "AB", "BAB", "ABBAB", "BABABBAB", "ABBABBABABBAB"]
    assert derive("A", 6, "A -> B", "B -> AB") == ["A", *words]


def test_a_signal_travels_by_context():
    assert derive("baaa", 3, "b < a -> b", "b -> a") == ["baaa", "abaa", "aaba", "aaab"]
    assert derive("aaab", 2, "a > b -> b", "b -> a") == ["aaab", "aaba", "abaa"]
    assert derive("b+-a", 1, "b < a -> b") == ["b+-a", "b+-a"]
    assert derive("b+-a", 1, "b < a -> b", "ignore: +-") == ["b+-a", "b+-b"]


def test_the_rule_with_more_context_wins_whatever_the_order():
    rules = ["a -> 0", "a > r -> 1", "l < a -> 2", "l < a > r -> 3", "l < a > q -> 4", "a > s -> 5"]
    for lines in (rules, rules[::-1]):
        assert derive("ar.a.la.lar.las.la", 1, *lines)[1] == "1r.0.l2.l3r.l2s.l2"


def test_stochastic_rules_follow_their_weights_and_the_seed():
    def word(seed):
        return derive("A" * 4000, 1, "A -> B : 3", "A -> C", seed=seed)[1]

    assert word(1).count("B") == pytest.approx(3000, abs=4 * 27.4)
    assert word(1) == word(1) != word(2)


def test_a_symbol_can_vanish_and_minus_is_a_symbol():
    assert derive("A-B", 1, "A ->", "-->+") == ["A-B", "+B"]


@pytest.mark.parametrize("rules", [["A -> AA"], ["A -> AA", "A -> AAA"], ["A -> AA", "A < A -> AAB"]])
def test_certain_growth_is_refused_without_rewriting(rules, monkeypatch):
    monkeypatch.delattr(LSystem, "_rewrite")
    with pytest.raises(DeadpanError, match=r"generation 19 takes the words past 1,000,000"):
        derive("A", 200, *rules)


def test_growth_that_depends_on_context_is_refused_only_if_it_happens():
    explosive = "A < A -> " + "A" * 2000
    assert derive("AB", 200, explosive)[-1] == "AB"
    with pytest.raises(DeadpanError, match="generation 2 "):
        derive("AA", 200, explosive)


words = st.text("AB+", max_size=4)
productions = st.lists(st.tuples(st.sampled_from(["A", "B", "A<B", "A>+", "B<A>B"]), words), max_size=5)


@given(words, st.integers(0, 7), productions)
def test_the_limit_refuses_exactly_the_derivations_that_pass_it(axiom, generations, rules):
    lines = [f"{before} -> {after}" for before, after in rules]
    total = sum(map(len, expected := derive(axiom, generations, *lines)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lsystem, "MOST_SYMBOLS", total)
        assert derive(axiom, generations, *lines) == expected
        if generations:
            patch.setattr(lsystem, "MOST_SYMBOLS", total - 1)
            with pytest.raises(DeadpanError):
                derive(axiom, generations, *lines)


TOKENS = [
    *("axiom", "generations", "category", "ignore", "forward", "move", "turn", "random", "->", "→"),
    *("1:2:1", "0:1:1", "0.5", "3", "nan", "inf", "-1", "1e999", "٣", "²", *"AB<>:=,#+- \t\0"),
]
GOOD = ["A -> AB : 2", "B < A > B -> ", "B = turn random, move 1", "B = category 3:1:2", "ignore: B"]
lines = st.lists(st.sampled_from(TOKENS), max_size=6).map(" ".join) | st.text() | st.sampled_from(GOOD)


@settings(max_examples=400)
@given(st.lists(lines, max_size=3), st.booleans())
def test_any_text_runs_or_is_refused_by_name(lines, complete):
    text = "\n".join(["axiom: AB", "generations: 3", "A = forward 1"] * complete + lines)
    try:
        _, steps = parse_rules(text, "my.rules").run()
    except DeadpanError as error:
        assert str(error).startswith("my.rules")
    else:
        assert all(abs(step.position) < 1 for step in steps)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A = foward 0.1", "Did you mean 'forward'"),
        ("A = forward 2", "from 0 to 1, not '2'"),
        ("A = category 1:2", "not a rhythm"),
        ("AB -> A", "one symbol"),
        ("A -> B : 0", "a weight"),
        ("generation: 3", "Did you mean 'generations'"),
        ("generations: 1e9", "from 0 to 200"),
        ("axiom: B", "defined twice"),
    ],
)
def test_mistakes_name_their_line(line, message):
    with pytest.raises(DeadpanError, match=f"my.rules, line 3: .*{message}"):
        parse_rules(f"axiom: A\n\n{line}", "my.rules")


def test_a_file_from_windows_reads_the_same(tmp_path):
    path = tmp_path / "my.rules"
    path.write_bytes("\ufeffAxiom = A\r\nGenerations: 2\r\nA → A B # grows\r\nA = Forward .5\r\n".encode())
    assert read_rules(path).run()[0] == ["A", "AB", "ABB"]
    path.write_text("#" * 20_001)
    with pytest.raises(DeadpanError, match="limit"):
        read_rules(path)
