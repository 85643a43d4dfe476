"""Hyperspectral cubes through an animal's eye, after chapter 4 and appendix A of Risbud (2022)."""
