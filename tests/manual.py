"""The examples in the docs."""

import re
import shlex
from glob import glob
from pathlib import Path
from string import Template

from phenolens_cli.main import phenolens

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / ("README.md" if name == "README" else f"docs/{name}.md")).read_text("utf-8")


def examples_in(text):
    """Yield each block of Python as text, and each `phenolens` command as its arguments."""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            yield block
        lines = block.replace("\\\n", " ").splitlines() if language == "sh" else ()
        variables = dict(re.findall(r'^(\w+)="(.*)"$', block, re.MULTILINE))
        for line in (line.strip() for line in lines):
            if line.startswith("phenolens "):
                yield shlex.split(Template(line).safe_substitute(variables), comments=True)[1:]


def follow(text, *, skipping=()):
    """Run a page's examples in order, in this process and folder."""
    names = {}
    for example in examples_in(text):
        if isinstance(example, str):
            exec(example, names)
        elif example[0] not in skipping:
            words = [found for word in example for found in sorted(glob(word)) or [word]]  # noqa: PTH207
            phenolens.main(words, standalone_mode=False)
    return names
