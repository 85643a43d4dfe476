"""The binary model, by Markov chain Monte Carlo.

Gibbs sampling crawls here, because thousands of latent values pin the variance. So each row's
likelihood gets a normal stand-in, and the chain moves in coordinates in which the stand-ins'
posterior is standard normal at every variance. There the variance is almost free of the rest.
Every move is accepted or refused on the true likelihood: the stand-ins decide only the speed.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from phenolens.analysis.columns import Floats
from phenolens.analysis.phylo.field import PRIOR, Branches, Conditional, Rows
from phenolens.analysis.phylo.link import Likelihood
from phenolens.analysis.phylo.summaries import effective_size

MOST_DRAWS_PER_EFFECTIVE = 40
LARGEST_VARIANCE = 1e6
_WARM_UP = (15, 25, 40, 120)
_BATCH = 250
_VARIANCE_MOVES = 3
_LEAST_WEIGHT = 1e-3
_LONGEST_PATH = 30


class _Frame(Conditional):
    """The standard coordinates at one variance: the effects', then the nodes'."""

    def __init__(self, rows: Rows, log_variance: float) -> None:
        super().__init__(rows, np.exp(log_variance))
        self.log_variance = log_variance
        self.lower = self.factors.L.multiply(np.sqrt(self.pivots)).tocsr()
        self.upper = self.lower.T.tocsr()
        prior = -PRIOR * (log_variance + np.exp(-log_variance))
        self.log_mass = prior - (self.log_determinant + self.residual_squares) / 2

    def values(self, standard: Floats) -> tuple[Floats, Floats]:
        count = len(self.effects)
        effects = self.effects + self.spread @ standard[:count]
        return effects, self._mean(effects) + self.factors.solve(self.lower @ standard[count:])

    def standard(self, effects: Floats, nodes: Floats) -> Floats:
        return np.append(
            self.root @ (effects - self.effects), self.upper @ (nodes - self._mean(effects))
        )

    def gradient(self, by_effects: Floats, by_nodes: Floats) -> Floats:
        return np.append(
            (by_effects - by_nodes @ self.smooth_design) @ self.spread,
            self.upper @ self.factors.solve(by_nodes),
        )

    def _mean(self, effects: Floats) -> Floats:
        return self.smooth_response - self.smooth_design @ effects


class _State(NamedTuple):
    frame: _Frame
    standard: Floats
    effects: Floats
    nodes: Floats
    predictor: Floats
    log_likelihood: float
    excess: float
    """The log of the true likelihood over the stand-ins'."""
    slope: Floats
    """The gradient of the excess by the predictor."""


class _Chain:
    def __init__(
        self, branches: Branches, design: Floats, response: Floats, random: np.random.Generator
    ) -> None:
        self.branches, self.design, self.random = branches, np.asfortranarray(design), random
        self.likelihood = Likelihood(response)
        self.sizes = {"path": 0.5, "shift": 0.3, "stretch": 0.1}
        self.rate = 0.0
        size = design.shape[1] + branches.steps.shape[0]
        predictor = np.zeros(len(response))
        for _ in range(4):  # Newton's method, to start near the mode
            self._fit_stand_ins([predictor], 0.0)
            predictor = self._state(self.frames(0), np.zeros(size)).predictor
        self.state = self._state(self.frames(0), random.standard_normal(size))

    def warm_up(self) -> None:
        """Fit the stand-ins and the sizes of the moves, which then stay fixed."""
        for window, count in enumerate(_WARM_UP):
            predictors = []
            for iteration in range(count):
                self.rate = 2 / np.sqrt(4 + iteration * (window + 1))
                self.step()
                predictors.append(self.state.predictor)
            self._fit_stand_ins(predictors[count // 4 :], self.state.frame.log_variance)
            frame = self.frames(0)
            self.state = self._state(frame, frame.standard(self.state.effects, self.state.nodes))
        self.rate = 0.0

    def step(self) -> Floats:
        """Make every move, and give the effects and the variance."""
        self._follow_path()
        for _ in range(_VARIANCE_MOVES):
            self._shift()
        self._stretch()
        within_cell = self.spacing * (self.random.random() - 0.5)
        return np.append(self.state.effects, np.exp(self.state.frame.log_variance + within_cell))

    def _fit_stand_ins(self, predictors: list[Floats], log_variance: float) -> None:
        """Match each row's mean slope and curvature over these values of its predictor."""
        count = len(predictors)
        weights = np.maximum(sum(map(self.likelihood.curvature, predictors)) / count, _LEAST_WEIGHT)
        response = sum(each + self.likelihood(each)[1] / weights for each in predictors) / count
        self.rows = Rows(self.branches, self.design, np.asarray(response), weights)
        # The log variance keeps to a fine lattice, so that each factorisation is used again.
        self.origin, self.spacing = log_variance, min(self.sizes["shift"] / 8, 0.15)
        frame = partial(_lattice_frame, self.rows, self.origin, self.spacing)
        self.frames: Callable[[int], _Frame] = lru_cache(160)(frame)

    def _state(self, frame: _Frame, standard: Floats) -> _State:
        effects, nodes = frame.values(standard)
        predictor = self.design @ effects + nodes[self.branches.nodes]
        log_likelihood, gradient = self.likelihood(predictor)
        misfit = predictor - self.rows.response
        pull = self.rows.weights * misfit
        excess = log_likelihood + (pull * misfit).sum() / 2
        return _State(
            frame, standard, effects, nodes, predictor, log_likelihood, excess, gradient + pull
        )

    def _follow_path(self) -> None:
        """Hamiltonian Monte Carlo, with the normal part of the motion solved as a rotation."""

        def force(state: _State) -> Floats:
            by_nodes = np.bincount(self.branches.nodes, state.slope, len(state.nodes))
            return state.frame.gradient(state.slope @ self.design, np.asarray(by_nodes, float))

        def energy(state: _State, speed: Floats) -> float:
            return (np.square(state.standard).sum() + np.square(speed).sum()) / 2 - state.excess

        angle = min(self.sizes["path"], 0.8) * self.random.uniform(0.8, 1.2)
        steps = min(round(np.pi / 2 / angle), _LONGEST_PATH)
        state, speed = self.state, self.random.standard_normal(len(self.state.standard))
        start = energy(state, speed)
        for step in range(steps):
            speed = speed + force(state) * angle * (1 if step else 0.5)
            moved = np.cos(angle) * state.standard + np.sin(angle) * speed
            speed = np.cos(angle) * speed - np.sin(angle) * state.standard
            state = self._state(state.frame, moved)
        self._decide("path", state, start - energy(state, speed + force(state) * angle / 2), 0.8)

    def _shift(self) -> None:
        """Change the variance, and keep the standard coordinates."""
        old, new = self.state, self._state(self._nearby("shift"), self.state.standard)
        gain = new.frame.log_mass + new.excess - old.frame.log_mass - old.excess
        self._decide("shift", new, gain, 0.44)

    def _stretch(self) -> None:
        """Scale every value with the variance: the free direction when data hardly bound it."""
        old, frame = self.state, self._nearby("stretch")
        change = frame.log_variance - old.frame.log_variance
        factor = np.exp(change / 2)
        new = self._state(frame, frame.standard(old.effects * factor, old.nodes * factor))
        prior = -PRIOR * (change + np.exp(-frame.log_variance) - np.exp(-old.frame.log_variance))
        gain = new.log_likelihood - old.log_likelihood + prior + len(old.effects) * change / 2
        self._decide("stretch", new, gain, 0.44)

    def _nearby(self, move: str) -> _Frame:
        jump = self.random.normal(0, self.sizes[move]) / self.spacing
        here = round((self.state.frame.log_variance - self.origin) / self.spacing)
        there = here + (round(jump) or int(np.sign(jump)))
        allowed = abs(self.origin + there * self.spacing) <= np.log(LARGEST_VARIANCE)
        return self.frames(there if allowed else here)

    def _decide(self, move: str, proposal: _State, log_ratio: float, aim: float) -> None:
        chance = np.exp(min(log_ratio, 0.0))
        if self.random.random() < chance:
            self.state = proposal
        self.sizes[move] = np.clip(self.sizes[move] * np.exp(self.rate * (chance - aim)), 0.01, 4)


def _lattice_frame(rows: Rows, origin: float, spacing: float, place: int) -> _Frame:
    return _Frame(rows, origin + spacing * place)


def draw_binary(
    branches: Branches, design: Floats, response: Floats, draws: int, random: np.random.Generator
) -> Floats:
    """Give iterations x (effects, phylogenetic variance), worth `draws` independent ones.

    The chain gives up at `MOST_DRAWS_PER_EFFECTIVE` times that many iterations.
    """
    chain = _Chain(branches, design, response, random)
    chain.warm_up()
    kept: list[Floats] = []
    while len(kept) < MOST_DRAWS_PER_EFFECTIVE * draws:
        kept += [chain.step() for _ in range(max(_BATCH, len(kept) // 8))]
        if min(map(effective_size, np.transpose(kept))) >= draws:
            break
    return np.array(kept)
