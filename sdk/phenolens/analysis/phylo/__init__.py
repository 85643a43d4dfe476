"""Phylogenetic mixed models, gaussian and binary."""

from phenolens.analysis.phylo.model import PhyloFit, fit_phylo

__all__ = ["PhyloFit", "fit_phylo"]
