"""Against the authors' own code, and against lme4."""

from contextlib import closing

import pytest

from benchmarks.camouflage import CASES, Reference, mixed_model_errors
from phenolens_services.operations.workbench import Workbench


@pytest.mark.parametrize("case", CASES)
def test_saliency_gabrat_and_clutter(real_data, case):
    with closing(Workbench()) as workbench:
        figures = list(Reference(real_data, workbench).accuracy(case))
    assert (len(figures), [str(figure) for figure in figures if figure.missed]) == (9, [])


def test_mixed_models(real_data):
    figures = list(mixed_model_errors(real_data))
    assert (len(figures), [str(figure) for figure in figures if figure.missed]) == (10, [])
