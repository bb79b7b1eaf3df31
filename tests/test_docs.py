"""The manual stays true to the program."""

import re
import tomllib
from pathlib import Path

import click
import pytest

import deadpan
from deadpan.cli.main import main
from deadpan.study.spec import StudySpec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def leaves(group, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from leaves(command, f"{name} ")
        else:
            yield prefix + name, command


@each_page
def test_links_and_python_names_exist(page):
    text = page.read_text(encoding="utf-8")
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    called = set(re.findall(r"\bdeadpan\.(\w+)\(", text))
    assert [name for name in called if not callable(getattr(deadpan, name, None))] == []


@each_page
def test_study_file_examples_are_valid(page):
    for example in map(tomllib.loads, blocks(page, "toml")):
        if set(example) <= set(StudySpec.model_fields):  # the others are rule and mapping files
            StudySpec.model_validate(example)


def test_the_reference_lists_every_command_with_its_function():
    rows = dict(
        re.findall(r"^\| `([\w ]+)` \| `(\w+)`", (ROOT / "docs/commands.md").read_text("utf-8"), re.M)
    )
    assert set(rows) == set(dict(leaves(main)))
    assert set(rows.values()) <= set(deadpan.__all__)
