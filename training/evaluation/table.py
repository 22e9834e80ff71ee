"""The paper's Table 1 and its novelty analysis, for real motion and for one set of weights."""

from typing import Any

import numpy as np

from training.evaluation.intervals import markdown
from training.evaluation.matched import MatchedGenerator
from training.evaluation.scored_set import PAPER_COLUMNS, PRODUCT_COLUMNS, ScoredSet


def paper_table(scored_set: ScoredSet, generator: MatchedGenerator) -> dict[str, Any]:
    """Prints it, and gives it with each clip's figures."""
    results = {"real": scored_set.real(), "generated": scored_set.generated(generator.like, "Generating for the table")}
    rows = {name: found.estimates() for name, found in results.items()}
    among = scored_set.neighbours.among_themselves.mean(1).tolist()
    usual = float(np.median(among))
    gaps = [score["novelty"] for scores in results["generated"].by_clip for score in scores if "novelty" in score]
    novel = sum(gap > usual for gap in gaps)
    print(f"\n{markdown('The paper', rows, PAPER_COLUMNS)}\n")
    print(f"{markdown('The product', rows, (*PRODUCT_COLUMNS, 'novelty'))}\n")
    print(*scored_set.notes, sep="\n")
    print(f"Novelty is {usual:.3f} m among the training clips (median); {novel} of {len(gaps)} results are above that.")
    clips = [clip.name for clip in scored_set.clips]
    return rows | {"notes": scored_set.notes, "clips": clips, "results": results, "novelty among training clips": among}
