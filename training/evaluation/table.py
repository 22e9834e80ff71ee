"""The paper's Table 1 and its novelty analysis, for real motion and for one set of weights."""

from typing import Any

import numpy as np

from training.evaluation.bench import PAPER_COLUMNS, PRODUCT_COLUMNS, Bench
from training.evaluation.imitation import Imitator
from training.evaluation.intervals import markdown


def paper_table(bench: Bench, imitator: Imitator) -> dict[str, Any]:
    """Prints it, and gives it with each clip's figures."""
    results = {"real": bench.real(), "generated": bench.generated(imitator.like, "Generating for the table")}
    rows = {name: found.estimates() for name, found in results.items()}
    among = bench.neighbours.among_themselves.mean(1).tolist()
    usual = float(np.median(among))
    gaps = [score["novelty"] for scores in results["generated"].by_clip for score in scores if "novelty" in score]
    novel = sum(gap > usual for gap in gaps)
    print(f"\n{markdown('The paper', rows, PAPER_COLUMNS)}\n")
    print(f"{markdown('The product', rows, (*PRODUCT_COLUMNS, 'novelty'))}\n")
    print(*bench.notes, sep="\n")
    print(f"Novelty is {usual:.3f} m among the training clips (median); {novel} of {len(gaps)} results are above that.")
    clips = [clip.name for clip in bench.clips]
    return rows | {"notes": bench.notes, "clips": clips, "results": results, "novelty among training clips": among}
