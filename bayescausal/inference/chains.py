"""Many short Markov chains, for posteriors too curved for importance sampling."""

import numpy as np

from bayescausal.inference.proposal import Proposal, log_sum_exp
from bayescausal.inference.symmetry import Symmetry
from bayescausal.inference.target import Target

_LEAPS = 5
_ACCEPTANCE = 0.7


class Chains:
    """Hamiltonian moves shaped by the proposal's nearest component, and jumps between modes drawn from it."""

    def __init__(self, target: Target, symmetry: Symmetry, points: np.ndarray, rng: np.random.Generator) -> None:
        self.target, self.symmetry, self.rng, self.step = target, symmetry, rng, 0.3
        self.points = points
        self.values, self.gradients = target.with_gradient(points)
        self.kept_points, self.kept_values = np.empty((0, *points.shape)), np.empty((0, len(points)))

    def keep(self, proposal: Proposal, sweeps: int) -> None:
        """Add to the kept draws, and forget the older half of those already kept, which are the least settled."""
        points, values = self.run(proposal, sweeps, tuning=False)
        self.kept_points = np.concatenate([self.kept_points[len(self.kept_points) // 2 :], points])
        self.kept_values = np.concatenate([self.kept_values[len(self.kept_values) // 2 :], values])

    def run(self, proposal: Proposal, sweeps: int, tuning: bool) -> tuple[np.ndarray, np.ndarray]:
        """The points and log posteriors after each sweep, as (sweeps, chains, ...)."""
        points, values = [], []
        for _ in range(sweeps):
            self._jump(proposal)
            accepted = self._leap(proposal, tuning)
            if tuning:
                self.step = min(1.0, self.step * np.exp(accepted - _ACCEPTANCE))
            points.append(self.points.copy())
            values.append(self.values.copy())
        return np.array(points), np.array(values)

    def _accept(self, log_ratio: np.ndarray, points: np.ndarray, values: np.ndarray, gradients: np.ndarray) -> float:
        taken = log_ratio > -self.rng.exponential(size=len(points))
        self.points[taken], self.values[taken], self.gradients[taken] = points[taken], values[taken], gradients[taken]
        return float(taken.mean())

    def _jump(self, proposal: Proposal) -> None:
        points = proposal.draw(self.rng, len(self.points))
        values, gradients = self.target.with_gradient(points)
        log_ratio = values - proposal.log_density(points) - self.values + proposal.log_density(self.points)
        self._accept(np.where(self.symmetry.holds(points), log_ratio, -np.inf), points, values, gradients)

    def _leap(self, proposal: Proposal, tuning: bool) -> float:
        chains, rng = np.arange(len(self.points)), self.rng
        parts = proposal.log_parts(self.points)
        component = (parts + rng.gumbel(size=parts.shape)).argmax(0)
        roots, steps = proposal.roots[component], self.step * np.exp(rng.uniform(-0.9, 0.4, (len(chains), 1)))
        momenta = rng.standard_normal(self.points.shape)
        before = self.values - (momenta**2).sum(1) / 2 + parts[component, chains] - log_sum_exp(parts)
        points, values, gradients = self.points, self.values, self.gradients
        for leap in range(_LEAPS):
            momenta += steps * (1 if leap else 0.5) * (gradients[:, None] @ roots)[:, 0]
            points = points + steps * (roots @ momenta[..., None])[..., 0]
            values, gradients = self.target.with_gradient(points)
        momenta += steps / 2 * (gradients[:, None] @ roots)[:, 0]
        folded = self.symmetry.fold(points)
        crossed = (folded != points).any(1)
        parts = proposal.log_parts(points)
        after = values - (momenta**2).sum(1) / 2 + parts[component, chains] - log_sum_exp(parts)
        if tuning and crossed.any():
            # Crossing into another copy is not reversible, but it shows the proposal all of this one.
            points[crossed] = folded[crossed]
            gradients[crossed] = self.target.with_gradient(points[crossed])[1]
        return self._accept(np.where(crossed & (not tuning), -np.inf, after - before), points, values, gradients)
