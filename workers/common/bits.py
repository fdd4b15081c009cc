"""Counting bits in 64-bit words, for kernels."""

import numpy as np

from gaitid.workers.common.kernels import kernel


@kernel()
def bit_count(word: np.uint64) -> np.uint64:
    # LLVM recognises this as one population-count instruction.
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel()
def lowest_bit(word: np.uint64) -> np.uint64:
    """The place of the lowest bit that is set."""
    return bit_count(~word & (word - np.uint64(1)))
