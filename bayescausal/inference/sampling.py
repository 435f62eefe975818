"""A form's evidence and posterior draws by Monte Carlo.

Importance sampling around the modes is tried first. Where its weights are too uneven, Markov chains explore the
posterior, a new proposal is fitted to them, and bridge sampling (Meng and Wong 1996) joins the two.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bayescausal.inference.chains import Chains
from bayescausal.inference.modes import RIDGED_LAPLACE_ERROR, Mode
from bayescausal.inference.proposal import Proposal, log_sum_exp
from bayescausal.inference.symmetry import Symmetry
from bayescausal.inference.target import Target

_FIRST_DRAWS, _WARY_DRAWS, _FEW_DRAWS = 200, 2500, 100
_TALL = 30_000  # rows
_NARROWED, _LONGEST_RIDGE = 0.4, 4.0  # a loading's posterior width over its prior's, and over that with all else held
_MOST_IF_DEAR = 480  # different draws from chains, where every evaluation is dear
_LEAST_EFFICIENCY = 0.15  # effective share of the importance draws, below which their error is not to be trusted
_HEAVIEST_TAIL = 0.7  # the weights' Pareto shape
_CHAINS = 16  # in each of two teams
_WARM_UP, _SWEEPS = (4, 6), 10


@dataclass(frozen=True)
class Estimate:
    log_evidence: float
    standard_error: float
    draws: np.ndarray


@dataclass(frozen=True)
class Sampler:
    target: Target
    modes: list[Mode]
    symmetry: Symmetry
    rng: np.random.Generator

    def draws(self, count: int) -> np.ndarray:
        """From the posterior, by the cheapest method that is good enough for that many."""
        proposal, tall = Proposal.around(self.modes), self.target.row_count > _TALL
        is_gaussian = tall or (self.target.is_dear and self._is_determined)
        if count > _FEW_DRAWS and not is_gaussian:
            drawn = self.estimate(np.inf, 0, min(count, _MOST_IF_DEAR) if self.target.is_dear else count).draws
            return drawn[np.arange(count) * len(drawn) // count]
        if is_gaussian:  # or close to it, and every evaluation is dear
            masses = np.array([mode.log_mass for mode in self.modes])
            chosen = [self.modes[k] for k in self.rng.permutation(self._resampled(masses, count))]
            return np.array([mode.theta + mode.root @ self.rng.standard_normal(len(mode.theta)) for mode in chosen])
        return self._best_of(proposal, *self._weighted(proposal, max(100, 8 * count)), count, spread=(count + 1) // 2)

    @property
    def _is_determined(self) -> bool:
        """Whether the data have narrowed every loading, and none lies along a ridge, which would be curved."""
        spec, root = self.target.spec, self.modes[0].root
        places = np.r_[tuple(spec.places[cause.loadings.name] for cause in spec.causes)]
        free, held = np.linalg.norm(root, axis=1), 1 / np.linalg.norm(np.linalg.inv(root), axis=0)
        # The finer closed forms matter only where errors are far from Gaussian, and so cut any ridge short.
        longest = np.inf if spec.is_closed else _LONGEST_RIDGE
        return bool((free < np.minimum(_NARROWED * self.target.prior_sd, longest * held))[places].all())

    @property
    def log_widths(self) -> float:
        """What the sum over the prior's widths adds to the target's log evidence."""
        summed, fitted = np.array([(mode.log_evidence, mode.log_mass) for mode in self.modes]).T
        return float(log_sum_exp(summed) - log_sum_exp(fitted))

    def _best_of(
        self, proposal: Proposal, points: np.ndarray, log_weights: np.ndarray, count: int, spread: int
    ) -> np.ndarray:
        """Resample, with the `spread` largest weights made equal. The modes stand by in case every draw has failed."""
        points, log_weights = np.vstack([points, proposal.centres]), np.r_[log_weights, np.full(len(self.modes), -1e30)]
        cap = np.sort(log_weights)[-min(spread, np.isfinite(log_weights).sum())]
        return points[self._resampled(np.minimum(log_weights, max(cap, log_weights.max() - 10)), count)]

    def estimate(self, tolerance: float, rounds: int, draws: int = 0) -> Estimate:
        """Work until the standard error is within the tolerance, or the effort has doubled `rounds` times."""
        proposal, tall = Proposal.around(self.modes), self.target.row_count > _TALL
        # Where precision is asked for, a few even weights are not proof enough.
        wary = rounds > 0 and not tall
        source = proposal.widened() if wary else proposal
        points, log_weights = self._weighted(source, _WARY_DRAWS if wary else _FIRST_DRAWS // (4 if tall else 1))
        least = np.inf if wary and self.target.spec.causes else _LEAST_EFFICIENCY / (1 + wary)
        while (efficiency := _efficiency(log_weights)) > least:
            error = np.sqrt(max(0, 1 / efficiency - 1) / len(points))
            wanted = max(min(len(points) * (error / tolerance) ** 2, 2**rounds * 1000), 1.5 * draws / efficiency)
            if wanted > len(points):
                more = self._weighted(source, int(wanted - len(points)) + _FIRST_DRAWS // 2)
                points, log_weights = np.vstack([points, more[0]]), np.r_[log_weights, more[1]]
            elif _tail_shape(log_weights) > _HEAVIEST_TAIL and efficiency < 3 * least:
                break
            else:
                log_evidence = log_sum_exp(log_weights) - np.log(len(points)) + self.symmetry.log_copies
                return Estimate(float(log_evidence), float(error), points[self._resampled(log_weights, draws)])
        # Chains would take minutes on a tall table, where a nat seldom matters, and most of a call's time on a grid.
        if not rounds and (tall or (self.target.is_dear and not draws)):
            log_evidence = log_sum_exp(np.array([mode.log_mass for mode in self.modes])) + self.symmetry.log_copies
            return Estimate(float(log_evidence), 1.0 if tall else RIDGED_LAPLACE_ERROR, points[:0])
        return self._by_chains(proposal, points, log_weights, tolerance, rounds, draws)

    def _weighted(self, proposal: Proposal, count: int) -> tuple[np.ndarray, np.ndarray]:
        points = proposal.draw(self.rng, count)
        inside, log_weights = self.symmetry.holds(points), np.full(count, -np.inf)
        log_weights[inside] = self.target(points[inside]) - proposal.log_density(points[inside])
        return points, log_weights

    def _resampled(self, log_weights: np.ndarray, count: int) -> np.ndarray:
        totals = np.cumsum(np.exp(log_weights - log_weights.max()))
        marks = (np.arange(count) + self.rng.random()) / max(1, count) * totals[-1]
        return np.searchsorted(totals, marks)  # repeats stay together, so that an effective sample size counts them

    def _by_chains(
        self, proposal: Proposal, points: np.ndarray, log_weights: np.ndarray, tolerance: float, rounds: int, draws: int
    ) -> Estimate:
        starts = self._best_of(proposal, points, log_weights, 2 * _CHAINS, spread=_CHAINS)
        starts = self.rng.permutation(starts).reshape(2, _CHAINS, -1)
        # Two teams, each guided and measured by a proposal fitted to the other's draws. A proposal that had seen the
        # draws it is measured on would overstate their density, and the evidence would come out low.
        teams, guides = [Chains(self.target, self.symmetry, own, self.rng) for own in starts], [proposal, proposal]
        for sweeps in _WARM_UP:
            seen = [team.run(guide, sweeps, tuning=True)[0] for team, guide in zip(teams, guides, strict=True)]
            guides = [guide.refitted(np.concatenate(other), 0) for guide, other in zip(guides, seen[::-1], strict=True)]
        for attempt in range(rounds + 1):
            for team, guide in zip(teams, guides, strict=True):
                team.keep(guide, _SWEEPS * 2**attempt)
            results = []
            for side, team in enumerate(teams):
                other = np.concatenate(teams[1 - side].kept_points)
                guides[side] = guides[side].refitted(other, min(12, len(other) // (10 * self.target.size)))
                own = team.kept_values - guides[side].log_density(np.concatenate(team.kept_points)).reshape(-1, _CHAINS)
                results.append(_bridge(own, self._weighted(guides[side], 2 * own.size)[1]))
            estimates, errors = np.array(results).T
            error = float(np.sqrt(max((errors**2).mean(), (2 * (errors**2).mean() + estimates.var(ddof=1)) / 3)))
            if error < tolerance and (attempt or not self.target.spec.causes):
                break
        runs = np.hstack([team.kept_points for team in teams])  # (sweeps, chains, parameters)
        if (sweeps := -(-draws // (2 * _CHAINS)) - len(runs)) > 0:
            more = [team.run(guide, sweeps, tuning=False)[0] for team, guide in zip(teams, guides, strict=True)]
            runs = np.vstack([runs, np.hstack(more)])
        kept = np.concatenate(runs.swapaxes(0, 1))
        kept = kept[np.sort(self.rng.choice(len(kept), draws, replace=False))]
        return Estimate(float(estimates.mean()) + self.symmetry.log_copies, error, kept)


def _efficiency(log_weights: np.ndarray) -> float:
    if log_weights.max() == -np.inf:
        return 0.0
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.mean() ** 2 / (weights**2).mean())


def _tail_shape(log_weights: np.ndarray) -> float:
    """Hill's estimate."""
    tail = np.sort(log_weights)[-int(1.5 * np.sqrt(len(log_weights))) :]
    return float(tail[1:].mean() - tail[0])


def _bridge(own: np.ndarray, proposed: np.ndarray) -> tuple[float, float]:
    """From log posterior minus log proposal, at the chains' draws (sweeps, chains) and at the proposal's.

    The error counts each chain as one observation, so it includes any disagreement among them.
    """
    log_odds = np.log(own.size / 3 / len(proposed))  # successive draws of a chain are worth about a third
    log_evidence = float(np.median(own))
    for _ in range(100):
        from_proposal = expit(proposed - log_evidence + log_odds) + 1e-300
        from_chains = expit(log_evidence - own - log_odds).mean(0)
        change = np.log(from_proposal.mean() / from_chains.mean()) - log_odds
        log_evidence += float(np.clip(change, -5, 5))
        if abs(change) < 1e-3:
            break
    variance = sum(np.var(part / part.mean(), ddof=1) / len(part) for part in (from_proposal, from_chains))
    return log_evidence, float(np.sqrt(variance))
