"""Tables of simulated answers, as other software might hold them."""

import numpy as np
import pandas as pd


def simulated_table(listeners=8, repeats=6, seed=0):
    """Equal-variance listeners: d′ is 2 in 'easy' and 0.5 in 'hard', and confidence follows the evidence."""
    rng = np.random.default_rng(seed)
    names = ["participant", "condition", "correct_answer", "excerpt"]
    levels = [
        [f"S-{n:02}" for n in range(listeners)],
        ["easy", "hard"],
        ["same", "different"],
        range(repeats),
    ]
    table = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    sign = np.where(table["correct_answer"] == "different", 0.5, -0.5)
    evidence = sign * np.where(table["condition"] == "easy", 2, 0.5) + rng.normal(size=len(table))
    return table.assign(
        response=np.where(evidence > 0, "different", "same"),
        confidence=np.digitize(abs(evidence), [0.3, 0.7, 1.2, 1.8]) + 1,
        rt_s=rng.uniform(0.3, 3, len(table)).round(2),
    )
