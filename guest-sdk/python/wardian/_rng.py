"""Random numbers that repeat with the world's seed, and are the same in every SDK."""

from array import array

from ._ids import Entity

_MASK = (1 << 64) - 1


def _split_mix(key: int, position: int) -> int:
    bits = key + (position + 1) * 0x9E3779B97F4A7C15 & _MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


def _single(number: float) -> float:
    return array("f", [number])[0]


class Rng:
    """From `Cx.rng`. Drawing does not call the host. It is for games, not for secrets."""

    def __init__(self, key: int) -> None:
        self._key, self._drawn = key, 0

    def for_entity(self, entity: Entity) -> "Rng":
        """A stream that depends on this one's seed and the entity, and not on what has been drawn."""
        return Rng(_split_mix(self._key ^ _MASK, entity))

    def bits(self) -> int:
        """Any 64 bits."""
        self._drawn += 1
        return _split_mix(self._key, self._drawn)

    def below(self, end: int) -> int:
        """A whole number from 0 to before `end`, which is below 2**32."""
        return (self.bits() >> 32) * end >> 32

    def _unit(self) -> float:
        return (self.bits() >> 40) / (1 << 24)

    def range(self, low: float = 0.0, high: float = 1.0) -> float:
        """A number that is evenly spread from `low` to before `high`, with the precision of an `f32`."""
        low, unit = _single(low), self._unit()
        return _single(low + _single(unit * _single(_single(high) - low)))

    def chance(self, probability: float) -> bool:
        """True with a probability between 0 and 1."""
        return self._unit() < _single(probability)
