"""Newick and Nexus files, of one tree or many."""

import io
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import dendropy
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError, LimitError
from phenolens.formats.tables import read_text

MAX_NESTING = 5_000
MAX_TIPS = 100_000
MAX_TREES = 10_000
_QUOTES_AND_COMMENTS = re.compile(r"'[^']*+'|\[[^\[\]]*+\]")
_RECURSING = threading.Lock()


@dataclass(frozen=True, eq=False, kw_only=True)
class Tree:
    """Numbered nodes: first the tips, then every other node after its children, the root last."""

    tips: tuple[str, ...]
    parents: NDArray[np.intp]
    """Of every node but the root."""
    lengths: NDArray[np.float64]
    """Of the branch above every node but the root; NaN where it is not given."""
    support: NDArray[np.float64] | None = None
    """For each of those branches, the share of replicates that have its split."""
    name: str = "tree"
    """What messages call it."""

    def depths(self) -> NDArray[np.float64]:
        """Give each node's distance from the root."""
        parents, depths = self.parents.tolist(), [*self.lengths.tolist(), 0.0]
        for node in reversed(range(len(parents))):
            depths[node] += depths[parents[node]]
        return np.array(depths)


def name_key(name: str) -> str:
    """Give the form in which names are matched: letter case aside, and `_` as a space."""
    return " ".join(name.replace("_", " ").casefold().split())


def read_trees(path: Path | str, *, first: int | None = None) -> list[Tree]:
    """Read the trees of a Newick or Nexus file, or only the `first` so many.

    Raises:
        InputError: The file is neither, or a tip has no name or another's.
        LimitError: It is past `MAX_NESTING`, `MAX_TIPS` or `MAX_TREES`.
    """
    return parse_trees(read_text(Path(path)), str(path), first=first)


def parse_trees(text: str, name: str, *, first: int | None = None) -> list[Tree]:
    """Read trees, as `read_trees` does, from text that messages will call `name`."""
    nexus = text.lstrip()[:6].upper() == "#NEXUS"
    _check_size(_QUOTES_AND_COMMENTS.sub("", text), name, nexus=nexus, first=first)
    source = dendropy.Tree.yield_from_files(
        [io.StringIO(text, newline=None)],
        "nexus" if nexus else "newick",
        preserve_underscores=True,
        extract_comment_metadata=False,
        terminating_semicolon_required=False,
    )
    trees: list[Tree] = []
    try:
        with _room_to_recurse():
            for number, tree in enumerate(islice(source, first if text.strip() else 0), 1):
                trees.append(_flatten(tree, f"{name}, tree {number}"))
    except InputError:
        raise
    except Exception as error:  # DendroPy meets broken files with errors of many kinds
        line = f", line {place}" if (place := getattr(error, "line_num", None)) else ""
        fault = str(getattr(error, "message", "the text is not a tree")).strip()
        if "Duplicate" in type(error).__name__:
            fault = f"two tips are called {fault.rpartition(':')[2].strip()}"
        raise InputError(
            f"{name}{line}: {fault[:200].rstrip('.')}. Export Newick or Nexus with one name for "
            "each tip, quoted if it holds spaces or punctuation."
        ) from error
    if not trees:
        raise InputError(f"{name}: the file holds no tree. Export it as Newick or Nexus.")
    return trees


def format_trees(trees: Iterable[Tree], schema: Literal["newick", "nexus"] = "newick") -> str:
    """Give the text of a file of trees. Support becomes the labels of inner nodes."""
    listed = dendropy.TreeList()
    taxa: dict[str, Any] = {}
    for tree in trees:
        nodes = [dendropy.Node() for _ in range(len(tree.parents) + 1)]
        for node, tip in zip(nodes, tree.tips, strict=False):
            if tip not in taxa:
                taxa[tip] = listed.taxon_namespace.new_taxon(tip)
            node.taxon = taxa[tip]
        for index, (parent, length) in enumerate(zip(tree.parents, tree.lengths, strict=True)):
            nodes[parent].add_child(nodes[index])
            nodes[index].edge.length = None if np.isnan(length) else float(length)
            if tree.support is not None and index >= len(tree.tips):
                nodes[index].label = f"{tree.support[index]:.3g}"
        listed.append(dendropy.Tree(seed_node=nodes[-1], taxon_namespace=listed.taxon_namespace))
    return listed.as_string(schema, preserve_spaces=True, unquoted_underscores=True)


def _check_size(bare: str, name: str, *, nexus: bool, first: int | None) -> None:
    """Check the limits on text without quotes and comments, before any slow parsing."""
    statements = (found[0] for found in re.finditer(r"[^;]+", bare))
    trees = (text for text in statements if "(" in text or (text.strip() and not nexus))
    for number, text in enumerate(islice(trees, first), 1):
        if number > MAX_TREES:
            raise LimitError(f"{name}: it holds over {MAX_TREES:,} trees. Keep a sample of them.")
        if "(" not in text:
            raise InputError(
                f"{name}: {text.strip()[:40]!r} is not a tree. Export Newick or Nexus."
            )
        if max(text.count(","), text.count("(")) >= MAX_TIPS:
            raise LimitError(f"{name}, tree {number}: it has over {MAX_TIPS:,} tips. Prune it.")
        codes = np.frombuffer(re.sub(r"[^()]+", "", text).encode(), np.uint8)
        if np.where(codes == ord("("), 1, -1).cumsum().max() > MAX_NESTING:
            raise LimitError(
                f"{name}, tree {number}: it is nested over {MAX_NESTING:,} deep. Prune it."
            )


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    """DendroPy calls itself once for each level of a tree."""
    with _RECURSING:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + MAX_NESTING)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def _flatten(tree: Any, name: str) -> Tree:
    nodes = sorted(tree.postorder_node_iter(), key=lambda node: not node.is_leaf())
    tips: dict[str, str] = {}
    for node in (node for node in nodes if node.is_leaf()):
        label = node.taxon.label if node.taxon else ""
        if not name_key(label):
            raise InputError(f"{name}: a tip has no name. Name it, or remove the stray comma.")
        if name_key(label) in tips:
            raise InputError(f"{name}: two tips are called {label}. Rename one.")
        tips[name_key(label)] = label
    places = {id(node): place for place, node in enumerate(nodes)}
    return Tree(
        tips=tuple(tips.values()),
        parents=np.array([places[id(node.parent_node)] for node in nodes[:-1]], np.intp),
        lengths=np.array([node.edge.length for node in nodes[:-1]], float),
        name=name,
    )
