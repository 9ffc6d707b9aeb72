"""Small batches of decisions, written out by hand."""

import numpy as np
import torch

from dominoes_rl.train.experience.decisions import Decisions


def decisions_of(counts, seats=None, games=None):
    counts = np.array(counts)
    moves = int(counts.sum())
    return Decisions(
        games=np.arange(len(counts)) if games is None else np.array(games),
        seats=np.zeros(len(counts), int) if seats is None else np.array(seats),
        counts=counts,
        actions=np.arange(moves),
        decision=torch.repeat_interleave(torch.tensor(counts)),
        features=torch.zeros(moves, 1),
        hidden=torch.zeros(moves, 1),
    )
