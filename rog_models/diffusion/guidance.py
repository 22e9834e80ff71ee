"""IDF guidance: the relation model proposes a field, and the motion is moved towards it (the paper's Eq. 11)."""

from collections.abc import Callable

import torch
from torch import Tensor

from rog_models.body.skeleton import JOINTS
from rog_models.diffusion.conditions import Conditions, padded
from rog_models.diffusion.relation import field_in_metres, scaled_field
from rog_models.geometry.keypoints import KEY_POINTS, distance_field
from rog_models.graphs import Graphed
from rog_models.motion import Motion

Network = Callable[[Tensor, Tensor, Conditions], Tensor]


def proposed_field(relation: Network, field: Tensor, step: int, conditions: Conditions) -> Tensor:
    """The relation model's more plausible version of a (B, T, 24, 24) field at a diffusion step; both in metres."""
    return field_in_metres(relation(scaled_field(field), torch.full_like(conditions.length, step), conditions))


def guided_by_lbfgs(estimate: Tensor, field_of: Callable[[Tensor], Tensor], target: Tensor, iterations: int) -> Tensor:
    """The paper's way, for one clip: L-BFGS on the generator's features, to minimise |field_of(estimate) - target|²."""
    estimate = estimate.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([estimate], max_iter=iterations, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = (field_of(estimate) - target).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return estimate.detach()


class FinalGuide:
    """The fast way: one proposal for a finished sample, which the body solver then fits.

    `points_of` gives the points that the relation model's fields measure to, and `padded_length` the length at
    which it runs for a clip of a given length.
    """

    def __init__(
        self,
        relation: Network,
        points_of: Callable[[Tensor], Tensor],
        padded_length: Callable[[int], int],
        device: torch.device,
    ) -> None:
        def propose(points: Tensor, *conditions: Tensor) -> Tensor:
            field = distance_field(*points.unflatten(-1, (-1, 3)).split([JOINTS, KEY_POINTS], -2))
            return proposed_field(relation, field, 0, Conditions(*conditions))

        self._graphed, self._points_of, self._padded_length = Graphed(propose, device), points_of, padded_length

    def capture(self, length: int) -> None:
        """Record the CUDA graph for a padded length."""
        self._graphed.capture(torch.zeros(1, length, 3 * (JOINTS + KEY_POINTS)), *Conditions.blank(1, length))

    def propose(self, key_frames: Motion, conditions: Conditions) -> tuple[Tensor, Tensor]:
        """The (24, 3) points of the object, and the (T, 24, 24) metres that each joint should be from each."""
        length, key_points = self._padded_length(len(key_frames)), self._points_of(conditions.key_points[0])
        points = torch.cat([key_frames.joints, key_frames.from_object(key_points)], 1).flatten(1)[None]
        field = self._graphed(padded(points, length), *Conditions.joined([conditions], length))
        return key_points, field[0, : len(key_frames)].cpu()
