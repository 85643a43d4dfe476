"""Every example is checked against the code. `test_examples` and others run them."""

import ast
import re

import click
import pytest

from phenolens_cli.main import phenolens
from tests.manual import PAGES, ROOT, examples_in

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def parse(command, arguments):
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    command.make_context(command.name, arguments)


@each_page
def test_commands_parse_and_imports_resolve(page, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _self, value, *_: ROOT / value)
    for example in examples_in(page.read_text("utf-8")):
        if isinstance(example, list):
            parse(phenolens, example)
        else:
            body = ast.parse(example).body
            imports = [line for line in body if isinstance(line, ast.Import | ast.ImportFrom)]
            exec(compile(ast.Module(imports, []), page, "exec"), {})


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_lists_every_command():
    listed = set(re.findall(r"`([a-z]+)`", (ROOT / "docs/reference.md").read_text("utf-8")))
    assert {name for name, command in phenolens.commands.items() if not command.hidden} <= listed
