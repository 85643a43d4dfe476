import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import floyd_warshall

from phenolens import InputError, LimitError
from phenolens.analysis.joining import neighbour_joining, random_trees
from phenolens.analysis.splits import compare_trees, robinson_foulds, split_support, with_support
from phenolens.formats.trees import MAX_NESTING, format_trees, name_key, parse_trees, read_trees

NAMES = st.lists(
    st.text("ab_ '(),:;[]é", min_size=1, max_size=6).map(lambda name: f"x{name}x"),
    min_size=4,
    max_size=12,
    unique_by=name_key,
)


def path_lengths(tree):
    """Between tips. Branches may be negative, so the paths are found by their count of steps."""
    nodes, count = np.arange(len(tree.parents)), len(tree.tips)
    steps = sparse.csr_array((np.ones(len(nodes)), (nodes, tree.parents)), [len(nodes) + 1] * 2)
    hops = floyd_warshall(steps, directed=False)[:count]
    below = hops[:, nodes] < hops[:, tree.parents]
    return (below[:, None] != below) @ tree.lengths


@pytest.mark.parametrize("case", ["woodmouse", "embedding"])
def test_neighbour_joining_matches_ape(real_data, case):
    distances, expected = (
        pd.read_csv(real_data / f"reference/trees/{case}_{name}.csv", index_col=0)
        for name in ("distances", "nj_patristic")
    )
    tree = neighbour_joining(distances)
    expected = expected.loc[list(tree.tips), list(tree.tips)].to_numpy()
    assert path_lengths(tree) == pytest.approx(expected, rel=1e-7, abs=1e-10)


def test_robinson_foulds_matches_phangorn(real_data):
    trees = read_trees(real_data / "reference/trees/trees.nwk")
    expected = json.loads((real_data / "reference/trees/robinson_foulds.json").read_text())
    assert robinson_foulds(trees, trees).tolist() == expected["rf"]
    shares = robinson_foulds(trees, trees, normalised=True)
    assert shares == pytest.approx(np.array(expected["rf_normalised"]), abs=1e-6)


@given(NAMES, st.integers(0, 99))
def test_joining_recovers_the_tree_of_its_distances(names, seed):
    (tree,) = random_trees(names, 1, seed=seed)
    tree = replace(tree, lengths=np.random.default_rng(seed).uniform(0.1, 1, len(tree.parents)))
    found = neighbour_joining(pd.DataFrame(path_lengths(tree), names, names))
    assert robinson_foulds([tree], [found]) == 0
    assert path_lengths(found) == pytest.approx(path_lengths(tree))


@given(NAMES, st.sampled_from(["newick", "nexus"]))
def test_written_trees_read_back_with_their_names(names, schema):
    trees = random_trees(names, 2)
    read = parse_trees(format_trees(trees, schema), "trees")
    assert sorted(read[0].tips) == sorted(names)
    assert not robinson_foulds(trees, read).diagonal().any()


def test_random_trees_are_equally_likely():
    trees = random_trees("abcde", 3000)
    shapes = Counter(map(tuple, robinson_foulds(trees, trees[:80])))
    assert len(shapes) == 15
    assert 150 < min(shapes.values()) <= max(shapes.values()) < 250


def test_support_is_the_share_of_replicates():
    trees = parse_trees("((a,b),c,(d,e)); ((a,b),d,(c,e)); ((b,a),c,(e,d)); ((a,c),b,(d,e));", "t")
    assert split_support(trees)["support"].tolist() == [0.75, 0.75, 0.25, 0.25]
    assert format_trees([with_support(trees[1], trees)]).strip() == "(d,(a,b)0.75,(c,e)0.25);"


def test_a_tree_is_nearer_to_itself_than_random_ones_are():
    trees = random_trees([f"t{n}" for n in range(12)], 1, seed=5)
    summary = compare_trees({"same": trees}, trees).summary
    assert summary.loc["same", "mean"] == 0
    assert summary.loc["same", "random_p"] < 0.002
    assert summary.loc["random", "normalised"] > 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no tree"),
        ("species,y", "not a tree"),
        ("(a,b,A);", "two tips"),
        ("(a,,b);", "no name"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_trees(text, "bad.nwk")


def test_nesting_is_read_up_to_its_limit():
    def ladder(depth):
        return "(" * depth + "t" + "".join(f",t{n})" for n in range(depth)) + ";"

    assert len(parse_trees(ladder(MAX_NESTING), "deep")[0].tips) == MAX_NESTING + 1
    with pytest.raises(LimitError, match="nested"):
        parse_trees(ladder(MAX_NESTING + 1), "deep")
