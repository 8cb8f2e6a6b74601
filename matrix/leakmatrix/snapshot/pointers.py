"""Finds the words of a window that may point to a block."""

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.memory import PAGE, WORD, Mapping, Window, Words
from leakmatrix.snapshot.python_types import REFERENT, TYPE, Trait

ADDRESS_BITS, LOWEST_ADDRESS = (1 << 48) - 1, 1 << 22  # some libraries keep a tag in the bits above
REGION_BITS, REGIONS = 16, 1 << 22
# ctypes and cffi code keeps addresses as Python integers, whose digits have 30 bits in 32.
DIGIT, LOW_HALF = 30, 0xFFFFFFFF
NEVER_IN_TWO_DIGITS = ~((ADDRESS_BITS >> DIGIT) << 32 | (1 << DIGIT) - 1)
INTEGER_SIZE, INTEGER_DIGITS, ONE_DIGIT = 2, 3, (1, 8)  # two of its words, and what the first is for one digit


class PointerFinder:
    """It goes by a few of a word's bits, so it passes some that lead nowhere."""

    def __init__(self, mappings: list[Mapping]) -> None:
        self._regions = np.zeros(REGIONS, np.bool_)
        for mapping in mappings:
            if mapping.may_hold_blocks:
                end = min(mapping.end, mapping.start + (REGIONS << REGION_BITS))
                addresses = np.arange(mapping.start >> REGION_BITS, (end >> REGION_BITS) + 1) << REGION_BITS
                as_digits = (addresses >> DIGIT << 32) | (addresses & (1 << DIGIT) - 1)
                self._regions[_region(addresses)] = self._regions[_region(as_digits)] = True

    def are_likely(self, words: Words) -> NDArray[np.bool_]:
        return self._regions.take(_region(words)) & (words & ADDRESS_BITS >= LOWEST_ADDRESS)

    def find(self, window: Window, is_searched: NDArray[np.bool_]) -> tuple[Words, Words]:
        """Where each is in the window, in words, and where it leads."""
        if (is_searched == window.touched).all():
            places = np.flatnonzero(self.are_likely(window.pages.ravel()))
        else:
            pages, within = np.nonzero(self.are_likely(window.pages[is_searched]))
            places = np.flatnonzero(is_searched)[pages] * (PAGE // WORD) + within
        words = window.words[places]
        pairs = np.flatnonzero(words & NEVER_IN_TWO_DIGITS == 0)
        integers = (words[pairs] >> 32 << DIGIT) | (words[pairs] & LOW_HALF)
        differ = integers != words[pairs]
        return self.joined(places, words & ADDRESS_BITS, places[pairs[differ]], integers[differ])

    def joined(self, places: Words, pointers: Words, more_places: Words, more: Words) -> tuple[Words, Words]:
        """Both lots are in the order of their places."""
        if not (is_likely := self.are_likely(more)).any():
            return places, pointers
        at = np.searchsorted(places, more_places[is_likely])
        return np.insert(places, at, more_places[is_likely]), np.insert(pointers, at, more[is_likely] & ADDRESS_BITS)


def hide_what_is_no_reference(words: Words, objects: Words, traits: NDArray[np.uint8], headers: Words) -> None:
    """The collector's links lead to every container. A type that is in use is a root, so nothing need lead to it."""
    has_links = traits & Trait.HAS_LINKS != 0
    links, before = objects[has_links] - 2, headers[has_links]
    # Up to Python 3.7 the links come first, and then a count, which is negative, and perhaps padding.
    links = np.where((before == 3) | ((before == 4) & (words[links] < 0)), links + 2 - before, links)
    words[links] = words[links + 1] = words[objects + TYPE] = 0
    words[objects[traits & Trait.IS_WEAK != 0] + REFERENT] = 0
    # After an integer's only digit comes whatever was there before.
    integers = objects[traits & Trait.IS_INTEGER != 0]
    sizes = words[integers + INTEGER_SIZE]
    words[integers[(sizes == ONE_DIGIT[0]) | (sizes == ONE_DIGIT[1])] + INTEGER_DIGITS] &= LOW_HALF


def _region(words: Words) -> Words:
    return words >> REGION_BITS & REGIONS - 1
