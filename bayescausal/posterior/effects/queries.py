"""What a posterior says about interventions."""

from bayescausal.posterior.structure import Structure


class EffectQueries(Structure):
    pass
