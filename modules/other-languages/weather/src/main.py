"""Wind and rain. The sky changes by chance, so it is the same in every game with the same seed."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated

from deps.wildlife import Energy, Plant

from wardian import WORLD, Cx, Mut, Query, Rng, With, event, f32, field, resource, system


class Conditions(Enum):
    CLEAR = "clear"
    RAIN = "rain"
    STORM = "storm"


@dataclass
class Wind:
    """In metres per second."""

    x: f32 = 0.0
    y: f32 = 0.0


@resource
class Sky:
    """The weather now."""

    conditions: Conditions = Conditions.CLEAR
    wind: Wind = field(default_factory=Wind)
    seconds_left: f32 = field(default=2.0, doc="Until the conditions change.")


@resource
class Climate:
    """What an operator may set in the policy."""

    growth: f32 = field(default=0.3, doc="The energy that a plant gains in each second of rain.")
    spell: f32 = field(default=3.0, doc="The seconds for which conditions last, on average.")


@event
class Turn:
    """Goes to the world when the conditions change."""

    before: Conditions
    after: Conditions


#: What may follow each, with a likelier one listed more often.
NEXT = {
    Conditions.CLEAR: [Conditions.RAIN],
    Conditions.RAIN: [Conditions.CLEAR, Conditions.STORM, Conditions.STORM],
    Conditions.STORM: [Conditions.CLEAR],
}
GUSTS = {Conditions.CLEAR: 0.3, Conditions.RAIN: 1.0, Conditions.STORM: 4.0}


def gust(rng: Rng, conditions: Conditions) -> Wind:
    most = GUSTS[conditions]
    return Wind(rng.range(-most, most), rng.range(-most, most))


@system(stage="early", every=30)
def drift(cx: Cx) -> None:
    with cx.edit(WORLD, Sky) as sky:
        sky.seconds_left -= cx.dt
        if sky.seconds_left > 0:
            return
        rng, before = cx.rng(), sky.conditions
        sky.conditions = NEXT[before][rng.below(len(NEXT[before]))]
        sky.wind = gust(rng, sky.conditions)
        sky.seconds_left = cx.resource(Climate).spell * rng.range(0.5, 1.5)
        cx.send(WORLD, Turn(before, sky.conditions))


@system(every=30)
def water(cx: Cx, plants: Annotated[Query[Mut[Energy]], With(Plant)]) -> None:
    if cx.resource(Sky).conditions is Conditions.CLEAR:
        return
    gain = cx.resource(Climate).growth * cx.dt
    for energy in plants:
        energy.current = min(energy.current + gain, energy.max)
