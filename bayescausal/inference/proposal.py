"""A mixture of Student-t distributions that stands in for a posterior."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, pi

import numpy as np

from bayescausal.inference.modes import Mode


def log_sum_exp(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """SciPy's costs a tenth of a millisecond a call, which is more than most of the work here."""
    return np.logaddexp.reduce(values, axis=axis)


@dataclass(frozen=True, eq=False)
class Proposal:
    shares: np.ndarray
    centres: np.ndarray
    roots: np.ndarray  # each root @ root.T is a scale matrix

    @classmethod
    def around(cls, modes: list[Mode]) -> "Proposal":
        masses = np.array([mode.log_mass for mode in modes])
        shares = np.exp((masses - masses.max()) / 2)  # Laplace's masses are rough, so lesser modes get more than theirs
        return cls(shares / shares.sum(), np.array([m.theta for m in modes]), np.array([m.root for m in modes]))

    def widened(self) -> "Proposal":
        """With a wider twin for each component, whose draws show any mass that the components miss."""
        shares = np.r_[0.6 * self.shares, 0.4 * self.shares]
        return Proposal(shares, np.vstack([self.centres] * 2), np.concatenate([self.roots, 1.8 * self.roots]))

    @property
    def freedom(self) -> float:
        """Heavy tails waste more draws the more dimensions there are."""
        return 6.0 + self.centres.shape[1]

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        size, freedom = self.centres.shape[1], self.freedom
        peak = lgamma((freedom + size) / 2) - lgamma(freedom / 2) - size / 2 * log(pi * freedom)
        return np.linalg.inv(self.roots).transpose(0, 2, 1), peak + np.log(self.shares) - np.linalg.slogdet(self.roots)[
            1
        ]

    def log_parts(self, points: np.ndarray) -> np.ndarray:
        """(components, points): each component's share of the density."""
        whitening, peaks = self._whitening
        white = (points - self.centres[:, None]) @ whitening
        squares = np.einsum("kni,kni->kn", white, white)
        return peaks[:, None] - (self.freedom + points.shape[1]) / 2 * np.log1p(squares / self.freedom)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return log_sum_exp(self.log_parts(points))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        white = rng.standard_normal((count, self.centres.shape[1]))
        white *= np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        component = rng.choice(len(self.shares), count, p=self.shares)
        for k, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            white[component == k] = centre + white[component == k] @ root.T
        return white

    def refitted(self, points: np.ndarray, components: int) -> "Proposal":
        """A few steps of EM on posterior draws, splitting the widest components until there are that many."""
        proposal = self._em_step(points)
        for _ in range(components - len(proposal.shares)):
            proposal = proposal._split(points)._em_step(points)
        return proposal._em_step(points)._em_step(points)

    def _memberships(self, points: np.ndarray) -> np.ndarray:
        parts = self.log_parts(points)
        return np.exp(parts - log_sum_exp(parts))

    def _em_step(self, points: np.ndarray) -> "Proposal":
        """Each component keeps a little of its old self, worth as many draws as there are dimensions."""
        memberships, size = self._memberships(points), points.shape[1]
        counts = memberships.sum(1)
        centres = (memberships @ points + self.centres) / (counts[:, None] + 1)
        deviations = points - centres[:, None]
        scatter = (deviations * memberships[..., None]).transpose(0, 2, 1) @ deviations
        scatter += 2 * size * self.roots @ self.roots.transpose(0, 2, 1)
        roots = np.linalg.cholesky(scatter / (counts[:, None, None] + 2 * size))
        shares = counts + 0.02 * counts.mean()
        return Proposal(shares / shares.sum(), centres, roots)

    def _split(self, points: np.ndarray) -> "Proposal":
        """Halve the largest component along the direction in which its draws are most skewed or curved."""
        k = int(self.shares.argmax())
        white = (points - self.centres[k]) @ self._whitening[0][k]
        weights = self._memberships(points)[k] * (white**2).sum(1)
        axis = self.roots[k] @ np.linalg.eigh((white * weights[:, None]).T @ white)[1][:, -1]
        shares, centres = (
            np.append(self.shares, self.shares[k] / 2),
            np.vstack([self.centres, self.centres[k] + 0.7 * axis]),
        )
        shares[k] /= 2
        centres[k] -= 0.7 * axis
        return Proposal(shares, centres, np.concatenate([self.roots, self.roots[k : k + 1]]))
