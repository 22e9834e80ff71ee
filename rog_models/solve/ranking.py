"""An estimate of the solve's work on a motion, by which the candidates are ranked."""

from rog_models.body.skeleton import PALM_DEPTH, PALMS, TOES
from rog_models.body.spheres import Spheres
from rog_models.geometry.shape import Shape
from rog_models.geometry.vectors import norm, sub, vector
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.solve.obstacle import Obstacle, overlaps
from rog_models.world.surroundings import Surroundings

DOUBT_COST = 0.05  # Metres, times p (1 - p) for a contact of likelihood p.
_TOES = tuple(TOES)


def correction_needed(motion: Motion, shape: Shape, world: Surroundings) -> float:
    """Metres: the sum of holding palms' mean gap, twice standing toes' mean step, and the body's mean overlap."""
    gaps = shape.distance(motion.in_object(motion.joints[:, PALMS]))
    bulk = Spheres.along(motion.offsets, "thigh", "shin", "chest", "head")
    overlap = overlaps(Obstacle.of(motion, shape, world), motion.centres(bulk), bulk.radius)
    return _correction(motion.joints, motion.touching, motion.planted, gaps, overlap)


@kernel
def _correction(joints: Array, touching: Array, planted: Array, palm_gaps: Array, overlap: Array) -> float:
    gaps, holding, sliding, standing, rest = 0.0, 1e-6, 0.0, 1e-6, 0.0
    for t in range(len(joints)):
        rest += overlap[t]
        for side in range(2):
            hand, foot, toe = touching[t, side], planted[t, side], _TOES[side]
            gaps, holding = gaps + hand * abs(palm_gaps[t, side] - PALM_DEPTH), holding + hand
            rest += DOUBT_COST * (hand * (1 - hand) + foot * (1 - foot))
            if t > 0:
                stands = foot * planted[t - 1, side]
                sliding += stands * norm(sub(vector(joints[t, toe]), vector(joints[t - 1, toe])))
                standing += stands
    return gaps / holding + 2 * sliding / standing + rest / len(joints)
