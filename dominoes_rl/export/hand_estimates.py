"""The estimates of agents/compiled/hand_estimates.py, as tensors."""

from typing import NamedTuple

import numpy as np

from dominoes_rl.export.observation import ObservationParts
from dominoes_rl.export.tensor import Tensor, where


class HandEstimate(NamedTuple):
    """What another seat probably holds."""

    holds: Tensor  # the chance of each tile
    stuck: Tensor  # the chance of no tile for each pair of ends
    lacks: Tensor  # the chance of no tile with each number


def estimate_hand(observed: ObservationParts, step: int) -> HandEstimate:
    tiles, known, could_hold = observed.tiles, observed["exposed", step], observed["could_hold", step]
    hidden = observed.unseen() * ~observed.anyone("exposed")
    could_be = could_hold.columns(tiles.high).at_most(could_hold.columns(tiles.low))
    outranking = observed["opening"] @ tiles.outranking
    could_be = hidden * where(outranking, could_be.at_most(observed["could_outrank", step]), could_be)

    # From here, a case is a table with a row for each slot that a hand can have, newest first.
    age = np.arange(1.0, tiles.size)[:, None]
    older = (observed["hand_sizes", step] - known.sum()).with_axis(1) - age
    allowed = could_be.with_axis(1) > age - 1
    per_tile = (older > -1) / (allowed @ np.ones((tiles.size, 1)) - older).at_least(1)
    missed = (1 - allowed * per_tile).prod(keep=False)
    no_slot_fits = (1 - allowed @ tiles.fits.T * per_tile).at_least(0).prod(keep=False)
    stuck = no_slot_fits * (known @ tiles.fits.T == 0)
    equal_ends = np.flatnonzero(tiles.matched == tiles.opened)
    return HandEstimate(holds=known + 1 - missed, stuck=stuck, lacks=stuck.columns(equal_ends))
