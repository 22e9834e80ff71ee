"""The rows of the ablation table: what each changes, and which row it is compared with."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from rog_models.config import Guidance
from training.evaluation.matched import Method
from training.presets import PRESETS, WITHOUT_WALKING, Recipe, RelationInput

Size = Literal["small", "paper"]

UNGUIDED, GUIDED = "IDF loss", "guidance by the IDF"
_OFF = Guidance(steps=0)


@dataclass(frozen=True)
class Row:
    recipe: Recipe
    method: Method
    against: str | None = UNGUIDED


def rows_of(size: Size, steps: int | None = None) -> dict[str, Row]:
    """At the paper's size its own rows use its recipe, and ours the starter's. At the small size all use ours."""
    base, ours = (PRESETS["paper"], WITHOUT_WALKING) if size == "paper" else (_small(), _small())
    if steps is not None:
        base, ours = base.lasting(steps), ours.lasting(steps)
    method = Method("paper" if size == "paper" else "short")
    return _components(base, method) | _guidance(base, method) | _additions(ours)


def _small() -> Recipe:
    starter = _with(WITHOUT_WALKING, width=128, layers=4, feed_forward=384)
    return replace(starter, steps=800, batch=24, relation_steps=600, relation_batch=3, relation_rate=2.5)


def _components(base: Recipe, method: Method) -> dict[str, Row]:
    """The paper's Table 2, and its supplement's Table 3."""
    unguided, plain = replace(method, guidance=_OFF), replace(base, idf_weight=0.0)
    others = [kind for kind in get_args(RelationInput) if kind != base.relation_input]
    # Without spatial attention a block is smaller, so there are more of them.
    mdm = _with(base, relation_kind="mdm", relation_blocks=round(1.25 * base.model.relation_blocks + 0.1))
    return {
        "no key points": Row(_with(plain, key_points=False), unguided, None),
        "key points": Row(plain, unguided, "no key points"),
        UNGUIDED: Row(base, unguided, "key points"),
        "guidance by the centroid": Row(_with(base, relation_field="centroid"), method),
        GUIDED: Row(base, method),
        **{f"relation model trained on {kind}": Row(replace(base, relation_input=kind), method) for kind in others},
        "MDM as the relation model": Row(mdm, method),
    }


def _guidance(base: Recipe, method: Method) -> dict[str, Row]:
    """The supplement's Tables 1 and 2."""
    guidances = {f"guidance in the last {steps}": Guidance(steps=steps) for steps in (1, 5, 100, 500, 1000)}
    guidances |= {f"guidance with k = {iterations}": Guidance(iterations=iterations) for iterations in (1, 5)}
    return {name: Row(base, replace(method, guidance=guidance)) for name, guidance in guidances.items()}


def _additions(ours: Recipe) -> dict[str, Row]:
    return {
        "ours, 1,000 steps": Row(ours, Method("paper", guidance=_OFF)),
        "ours, few steps": Row(ours, Method("fast", guidance=_OFF), "ours, 1,000 steps"),
        "ours, no augmentation": Row(replace(ours, examples=0), Method("fast", guidance=_OFF), "ours, few steps"),
        "ours, fast guidance": Row(ours, Method("fast"), "ours, few steps"),
        "ours, contact solve": Row(ours, Method("fast", solve=True), "ours, fast guidance"),
    }


def _with(recipe: Recipe, **model: Any) -> Recipe:
    return replace(recipe, model=replace(recipe.model, **model))
