"""Seeds and random numbers that are the same in every process, built on the SplitMix64 hash.

A struct, such as a `Table`, draws random numbers from its own `rng` field.
"""

import hashlib
import secrets
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl._support.compiler.jit import inline, kernel

SEED_LIMIT = 2**63
_LOW_63 = np.uint64(SEED_LIMIT - 1)
_STRIDE = np.uint64(0x9E3779B97F4A7C15)

# What a stream is for. Streams for different purposes never overlap.
DEALS, SLOTS, EPISODES, AGENTS, SEATING, TABLE_ERRORS = range(6)


class HasRandomNumbers(Protocol):
    rng: int


def checked_seed(seed: Any) -> int:
    """Any whole number from 0 up as a 63-bit seed, or a fresh one for None."""
    if seed is None:
        return secrets.randbits(63)
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"a seed must be a whole number from 0 up, not {brief(seed)}")
    if int(seed) < SEED_LIMIT:
        return int(seed)
    return int.from_bytes(hashlib.sha256(hex(int(seed)).encode()).digest()[:8]) % SEED_LIMIT


@inline
def _scramble(word: Any) -> Any:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def stream(seed: int, purpose: int, index: int) -> Any:
    """The seed of stream `index` for one purpose. It is unrelated to those of neighbouring seeds."""
    word = _scramble(np.uint64(np.int64(seed)) + _STRIDE)
    word = _scramble(word + _STRIDE * np.uint64(purpose + 1))
    return np.int64(_scramble(word + _STRIDE * np.uint64(index + 1)) & _LOW_63)


@inline
def _random_32_bits(owner: HasRandomNumbers) -> Any:
    word = np.uint64(np.int64(owner.rng)) + _STRIDE
    owner.rng = np.int64(word)  # type: ignore[assignment]
    return np.int64(_scramble(word) >> np.uint64(32))


@inline
def below(owner: HasRandomNumbers, bound: int) -> int:
    """A whole number from 0 up to, but not including, `bound`."""
    return _random_32_bits(owner) * bound >> 32


@inline
def uniform(owner: HasRandomNumbers) -> float:
    """A number strictly between 0 and 1."""
    return (_random_32_bits(owner) + 0.5) / 2.0**32


@inline
def shuffle(owner: HasRandomNumbers, items: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop - 1):
        j = i + below(owner, stop - i)
        items[i], items[j] = items[j], items[i]
