"""The models of release 0.1.0, as specs.

Format 1 names each form and its parameters, and left the rest to the code. This is that rest. Its numbers are those of
that release, and never follow today's defaults.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from bayescausal.errors import InputError
from bayescausal.graphs.units import Unit
from bayescausal.priors.roughness import Pilot, Roughness, pilot_fit, spread_widths, straightened
from bayescausal.specs import bases
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.hidden import HiddenCause
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import GeneralisedGaussian, Laplace, Mixture, Noise, StudentT
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Change, Conjugate, Equation, Predictor, Spec
from bayescausal.specs.terms import Basis, Constant, Groups, Product, Shifted, Term

_MECHANISMS = ("linear", "curved", "location-scale", "post-nonlinear", "interaction")
_ROUGHNESS = Roughness((1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0, 2.0), (0.5, 0.7, 1.0, 1.4), 2.5)
_LADDER = ("flatness", "skew", "imbalance", "hollowness"), (0.2, 0.0, 0.0, 0.0), (1.1, 1.3, 0.5, 1.1)
_NOISES: dict[str, tuple[Noise, list[tuple[str, float, float]]]] = {
    "gaussian": (Mixture(1), []),
    "laplace": (Laplace(), []),
    "student-t": (StudentT(), [("log(degrees of freedom - 2)", 1.0, 1.0)]),
    "generalised-gaussian": (GeneralisedGaussian(), [("log(power - 1)", 0.8, 1.3)]),
}


def rebuilt_spec(
    rows: Rows,
    priors: dict[str, Any],
    unit: Unit,
    name: str,
    sizes: dict[str, int],
    weight: float,
    pilots: dict[Any, Any],
) -> Spec:
    """From a form's name and the sizes of its blocks. `pilots` is shared by the forms of one unit."""
    mechanism, listed, *rest = name.split(", ")
    if mechanism not in _MECHANISMS:
        raise InputError(
            f"The file uses the mechanism {mechanism!r}, which was not in 0.1.0, and does not describe it."
        )
    change: Any = next((part.split()[0] for part in rest if part.endswith("by group")), "same")
    responses = listed.split(" and ")
    noise = next((each for each in ("mixture", *_NOISES) if {each, f"inflated {each}"} & {*responses}), "gaussian")
    copies = int(rest[0][0]) if unit.hidden and rest[0] != "mixed" else 1
    measured = all(
        rows.table.columns[j].kind == "continuous" and rows.table.columns[j].atom is None for j in unit.members
    )
    closed = measured and noise in ("mixture", "gaussian")
    components = 3 if mechanism == "post-nonlinear" else 5
    if unit.hidden:
        components = 2 if closed and len(unit.members) + copies * len(unit.hidden) > 3 else 3
    form = _Form(rows, priors, sizes, pilots, mechanism, change, noise, components, bool(unit.hidden))
    members = sorted(zip(unit.members, unit.parents, strict=True), key=lambda pair: rows.names[pair[0]])
    zeros = "inflated negative binomial" in responses
    equations = tuple(form.equation(j, sorted(own, key=rows.names.__getitem__), zeros) for j, own in members)
    kind = "mixed" if "mixed" in rest else "mixture" if closed or not measured else "student-t"
    causes = tuple(
        form.cause(equations, children, kind, components if closed and noise == "mixture" else 1, copy, copies)
        for children in sorted(unit.hidden, key=lambda group: sorted(rows.names[j] for j in group))
        for copy in range(copies)
    )
    spec, first = Spec(weight, mechanism, equations, causes), equations[0]
    own = priors["parameters"] or priors["slope"] != 0.8 or any(edge[1] == first.name for edge in priors["edges"])
    if name == "linear, gaussian" and len(members) == 1 and not (own or rows.ever_shifted[first.position]):
        unfloored = replace(first, response=replace(first.measured, floor=0.0))
        spec = Spec(weight, mechanism, (unfloored,), (), Conjugate(sum(sizes.values()) - 1.0, 0.3))
    if [(block.name, len(block.mean)) for block in spec.blocks] != list(sizes.items()):
        raise ValueError(f"the parameters of {name} are not those of format 1")
    return spec


@dataclass(frozen=True)
class _Form:
    rows: Rows
    priors: dict[str, Any]
    sizes: dict[str, int]
    pilots: dict[Any, Any]
    mechanism: str
    change: Change
    noise: str
    components: int
    confounded: bool

    def _own(self, block: Block) -> Block:
        given = [
            np.divide(pair, block.per_unit) for *edge, pair in self.priors["edges"] if " -> ".join(edge) == block.edge
        ]
        mean, sd = self.priors["parameters"].get(block.name, given[0] if given else (block.mean, block.sd))
        return replace(block, mean=0 * block.mean + mean, sd=0 * block.sd + sd)

    def _ladder(self, components: int) -> list[Block]:
        labels, mean, sd = (each[: 3 if components == 2 else 4] for each in _LADDER)
        block = Block.normal(f"shape, {components} components", mean, self.priors["shape"] * np.array(sd), labels)  # type: ignore[arg-type]
        return [block] * (components > 1)

    def _terms_of(self, column: int) -> int:
        scale = self.rows.scales[column]
        return min(24, int(2 * scale.count ** (1 / 3)), scale.bends)

    def _curves(self, column: int) -> bases.Curves:
        return self.rows.remember(
            ("format 1 curves", column),
            lambda: bases.smooth_curves(self.rows.scales[column], self._terms_of(column), 2.0, 0.6, 0.5),
        )

    def _pilot(self, j: int, parents: list[int], slopes: list[Term], warped: bool) -> Pilot:
        if (j, warped) not in self.pilots:
            scale, curves = self.rows.scales[j], {p: self._curves(p) for p in parents if self.rows.scales[p].bends}
            measure = straightened(scale, bases.warp_knots(scale, 17)) if warped else scale.standard.of
            self.pilots[j, warped] = pilot_fit(self.rows, j, measure, curves, slopes, _ROUGHNESS, self.priors["curve"])
        return self.pilots[j, warped]

    def _sized(self, name: str, widths: np.ndarray, basis: Basis) -> Term:
        count = self.sizes.get(name, len(widths))
        return Term(Block.normal(name, 0, widths[:count], numbered(count)), basis)

    def _mechanism_terms(self, j: int, parents: list[int]) -> tuple[list[Term], list[Term]]:
        """Of the location, and of the log scale."""
        scales, names, priors, warped = (
            self.rows.scales,
            self.rows.names,
            self.priors,
            self.mechanism == "post-nonlinear",
        )
        slopes, spreads, edges = [], [], {p: f"{names[p]} -> {names[j]}" for p in parents}
        for p in parents:
            block = Block.normal(f"{edges[p]} slope", 0, priors["slope"], scales[p].line_labels)
            slopes.append(
                Term(replace(block, edge=edges[p], per_unit=scales[j].link_unit / scales[p].line_unit), scales[p].line)
            )
        location = slopes.copy()
        for p in (p for p in parents if scales[p].bends and self.mechanism != "linear"):
            basis, widths = self._curves(p).basis, priors["curve"] * self._curves(p).sizes[:5] / 2
            if scales[j].column.kind != "categorical":
                widths = self._pilot(j, parents, slopes, warped).widths[p].every
            location.append(self._sized(f"{edges[p]} {'inner ' * warped}curve", widths, basis))
        for a, b in combinations(parents, 2) if self.mechanism == "interaction" else ():
            product, pairs = Product(scales[a].line, scales[b].line), len(parents) * (len(parents) - 1) / 2
            widths = np.full(product.width, priors["interaction"] / np.sqrt(pairs))
            location.append(self._sized(f"{names[a]} * {edges[b]} interaction", widths, product))
        for p in parents if self.mechanism == "location-scale" else ():
            waves: Basis = scales[p].line
            widths = np.full(waves.width, priors["spread"])
            if scales[p].bends:
                waves, pilot = (
                    bases.rank_cosines(scales[p], min(8, self._terms_of(p) + 1), 0.7),
                    self._pilot(j, parents, slopes, False),
                )
                widths = spread_widths(self.rows, pilot, waves, _ROUGHNESS, 2 * priors["spread"], 1.5).every
            spreads.append(self._sized(f"{edges[p]} spread", widths, waves))
        return location, spreads

    def _response(self, j: int, parents: list[int]) -> tuple[Response, list[Block]]:
        scale, width = self.rows.scales[j], self.priors["shape"]
        kind, levels = scale.column.kind, len(scale.column.levels)
        if kind == "count":
            return Count(), [Block.normal("log concentration", 2.5, 2 * width)]
        if kind == "categorical":
            return Categorical(levels), []
        if kind != "continuous":
            return Ordinal(levels), [
                Block.normal("log gaps", np.log(6 / levels), 0.8 * width, numbered(levels - 2))
            ] * (levels > 2)
        noise, listed = _NOISES.get(self.noise, (Mixture(self.components), []))
        shape = [Block.normal(name, mean, sd * width) for name, mean, sd in listed]
        shape += self._ladder(noise.components) if isinstance(noise, Mixture) else []
        floor = max(0.5 * (cell := bases.rounding_cell(scale)) / scale.spread, 1e-4)
        if self.mechanism != "post-nonlinear":
            return Continuous(scale.standard, noise, floor, cell), shape
        knots, fading = bases.warp_knots(scale, 17), 1 + any(self.rows.scales[p].bends for p in parents)
        warp = Block.normal(
            "warp", 0, self.priors["warp"] / np.arange(1, len(knots) + 1) ** fading, numbered(len(knots))
        )
        return Warped(scale.standard, noise, 2 * floor, cell, knots), [*shape, warp]  # type: ignore[arg-type]

    def equation(self, j: int, parents: list[int], zeros: bool) -> Equation:
        scales, name, change = self.rows.scales, self.rows.names[j], self.priors["change"]
        groups, column = tuple(map(str, self.rows.table.group_labels)), scales[j].column
        (location, spreads), (response, shape) = self._mechanism_terms(j, parents), self._response(j, parents)
        mechanism = "linear" if self.mechanism == "curved" and len(location) == len(parents) else self.mechanism
        for terms, part, width in ((location, name, change), (spreads, f"{name} log scale", 0.4 * change)):
            terms += [Term(Block.normal(f"{part} by group", 0, width, groups), Groups(len(groups)))] * (
                self.change != "same"
            )
            terms += [Term(Block.normal(f"{part} shift", 0, 1.5 * width), Shifted(j))] * int(self.rows.ever_shifted[j])
        for p in parents if self.change == "different" else ():
            labels = tuple(f"{group} {level}".strip() for group in groups for level in scales[p].line_labels or [""])
            block = Block.normal(f"{self.rows.names[p]} -> {name} slope by group", 0, 0.3 * change, labels)
            location.append(Term(block, Product(Groups(len(groups)), scales[p].line)))

        def predictor(first: Block, rest: list[Term], role: str = "", stretch: float = 1.0) -> Predictor:
            terms, factor = [], stretch or 1.0
            for term in (Term(first, Constant()), *rest):
                old = term.block
                new = replace(
                    old, name=old.name + role, mean=factor * old.mean, sd=factor * old.sd, edge=old.edge * (not role)
                )
                terms.append(Term(self._own(new), term.basis))
            return Predictor(tuple(terms), role, stretch)

        stretch = {"continuous": 1.0, "count": 0.7, "categorical": 1.8 / np.sqrt(2)}.get(column.kind, 1.8)
        roles = [f" ({level})" for level in column.levels] if column.kind == "categorical" else [""]
        centre = np.log(scales[j].centre) / stretch if column.kind == "count" else 0.0
        predictors = [
            predictor(Block.normal(f"{name} intercept", centre, 1), location, role, stretch) for role in roles
        ]
        if column.kind == "continuous":
            mean, sd = (-0.6, 0.5) if self.confounded else (-0.4, 0.8)
            predictors.append(predictor(Block.normal(f"{name} log scale", mean, sd), spreads, "", 0.0))
        by_group = self.change == "different" and type(response) is Continuous
        owners = [f"{name} in {group}" for group in groups] if by_group else [name]
        shapes = tuple(tuple(self._own(replace(b, name=f"{owner} {b.name}")) for b in shape) for owner in owners)
        if zeros or column.atom is not None:
            response = Inflated(response, column.atom or 0.0, zeros)
            predictors.append(predictor(Block.normal(f"{name} intercept", 0, 1), location, " (excess)", 1.8))
        return Equation(j, name, tuple(parents), mechanism, self.change, response, tuple(predictors), shapes)

    def cause(
        self,
        equations: tuple[Equation, ...],
        children: tuple[int, ...],
        kind: Any,
        components: int,
        copy: int,
        copies: int,
    ) -> HiddenCause:
        own = {m: each for m, each in enumerate(equations) if each.position in children}
        loaded = {(m, k): p for m, each in own.items() for k, p in enumerate(each.predictors) if p.stretch}
        labels = tuple(own[m].name + predictor.role for (m, _), predictor in loaded.items())
        widths = (
            np.array([predictor.stretch for predictor in loaded.values()]) * self.priors["loading"] / np.sqrt(copies)
        )
        widths *= 1.0 if kind == "mixture" else 0.8
        shapes, name = self._ladder(components), f"hidden {copy + 1} of {copies}" if copies > 1 else "hidden"
        name += " (gaussian)" * (kind == "mixture" and components == 1)
        if kind == "mixed":
            shapes, name, components = [Block.normal("log spread", np.log(widths / 2), 0.6, labels)], "intercepts", 6
        name = f"{' <-> '.join(each.name for each in own.values())} {name}"
        loadings, *shapes = (
            self._own(replace(b, name=f"{name} {b.name}"))
            for b in (Block.normal("loading", 0, widths, labels), *shapes)
        )
        return HiddenCause(
            name, kind, components, children, tuple(loaded), loadings, tuple(shapes), 5.0 + (kind == "mixed")
        )
