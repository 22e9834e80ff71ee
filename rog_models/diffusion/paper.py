"""The paper's sampler."""

from functools import partial

from torch import Tensor

from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.guidance import guided_by_lbfgs, proposed_field
from rog_models.diffusion.sampler import Sampler
from rog_models.diffusion.schedule import STEPS


class PaperSampler(Sampler):
    """1,000 DDPM steps in fp32, with L-BFGS guidance in the last ten."""

    diffusion_steps, fresh_noise, candidates, batch = range(STEPS - 1, -1, -1), True, 1, 32

    def _guide_estimate(self, clean: Tensor, step: int, conditions: Conditions) -> Tensor:
        if step >= self._guidance.steps:
            return clean
        target = proposed_field(self._relation, self._field(conditions, clean), step, conditions)
        guided = clean.clone()
        for row, length in enumerate(conditions.length.tolist()):
            own = slice(row, row + 1), slice(length)
            field_of = partial(self._field, conditions.rows(own[0]))
            guided[own] = guided_by_lbfgs(clean[own], field_of, target[own], self._guidance.iterations)
        return guided

    def _field(self, conditions: Conditions, scaled: Tensor) -> Tensor:
        features = self.weights.generator.unpacked(scaled, conditions.key_points)
        return features.distance_field(conditions.offsets, self.weights.relation.points(conditions.key_points))
