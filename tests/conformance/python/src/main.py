"""The probe in Python. Each language has the same module, and `../scenarios` says what it must do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, cast

from deps.anchor import Baton, Bump, Counter, Echo, Kit, Secret, Trace

import wardian as w
from wardian import WORLD, Cx, Entity, Mut, On, Query


@dataclass
class Vec2:
    x: w.f32 = 0.0
    y: w.f32 = 0.0


class Mood(Enum):
    CALM = "Calm"
    ANGRY = "Angry"


class Shape(w.Variant):
    pass


class Dot(Shape):
    pass


class Circle(Shape):
    radius: w.f32


@dataclass
class Tree:
    leaf: w.i16 = 0
    children: list["Tree"] = w.field(default_factory=list)  # noqa: RUF009


@w.component
class Every:
    flag: bool = False
    byte: w.u8 = 7
    small: w.i8 = 0
    short: w.u16 = 0
    signed_short: w.i16 = 0
    word: w.u32 = 0
    signed_word: w.i32 = 0
    long: w.u64 = 0
    signed_long: int = 0
    huge: w.u128 = 0
    signed_huge: w.i128 = 0
    single: w.f32 = 0.0
    wide: float = 0.25
    text: str = "hello"
    raw: bytes = b""
    friend: Entity = w.NONE
    part: w.Owned = w.NONE
    kind: w.Prefab = w.NO_PREFAB
    mood: Mood = Mood.ANGRY
    shape: Shape = w.field(default_factory=Dot)
    maybe: int | None = None
    triple: tuple[w.u16, w.u16, w.u16] = (0, 0, 0)
    moods: list[Mood] = w.field(default_factory=list)
    scores: dict[str, w.i32] = w.field(default_factory=dict)
    at: Vec2 = w.field(default_factory=Vec2)
    tree: Tree = w.field(default_factory=Tree)


@w.component
class Body:
    is_seen: bool
    at: Vec2
    speed: tuple[float, float]


@w.component
class Tag:
    pass


@w.component
class Rank:
    value: w.i32 = w.field(index=True)


@w.component(version=2)
class Purse:
    cents: w.u32 = 5


@w.component(former="Purse")
class OldPurse:
    coins: w.f32


@w.resource
class Tally:
    beats: w.u32
    timer: w.Timer
    states: list[w.u8]
    heard: list[w.i32]
    counts: list[w.u8]


@w.event
class Beat:
    count: w.u32


@w.event
class Act:
    """Has the probe do one thing to its target, and say what it found."""

    what: str
    other: Entity
    numbers: list[int]
    words: list[str]


@w.system(per_row=True)
def fly(cx: Cx, bodies: Annotated[Query[Mut[Body]], w.Without(Tag)]) -> None:
    for batch in bodies.batches():
        body = batch[Body]
        for row in range(len(batch)):
            body.is_seen[row] = True
            body.at.x[row] += body.speed[0][row] * cx.dt
            body.at.y[row] += body.speed[1][row] * cx.dt


@w.system(stage="early", if_any=True)
def churn(cx: Cx, rows: Query[Mut[Every], Mut[Kit] | None]) -> None:
    for every, kit in rows:
        every.text += "!"
        every.signed_huge -= 1
        if kit:
            kit.corners[1].y += 1


@w.system(stage="late")
def watch(cx: Cx, ranks: Query[Annotated[w.RowState, w.StateOf(Rank)]]) -> None:
    with cx.edit(WORLD, Tally) as tally:
        tally.states = list(ranks)


@w.system(stage="late")
def track(
    cx: Cx,
    added: Annotated[Query[Entity], w.Added(Rank)],
    changed: Annotated[Query[Entity], w.Changed(Rank)],
    removed: Annotated[Query[Entity], w.Removed(Rank)],
    disabled: Annotated[Query[Entity], w.Disabled(Rank)],
    present: Annotated[Query[Entity], w.With(Rank), w.EvenDisabled(Rank)],
) -> None:
    counts = [query.count() for query in (added, changed, removed, disabled, present)]
    cx.set_field(WORLD, Tally, "counts", counts)


w.group("slow", every=2, off=True)


@w.system(stage="slow")
def stand_in(cx: Cx) -> None:
    raise w.Error("a system that is replaced has run")


@w.system(replaces="stand_in")
def pulse(cx: Cx) -> None:
    cx.send(WORLD, Beat(int(cx.tick + 4 * cx.elapsed + 400 * cx.dt)))


@w.listener(only=[w.ChangeKind.ADDED, w.ChangeKind.CHANGED, w.ChangeKind.REMOVED])
def hear(cx: Cx, changes: list[w.Change[Rank]]) -> None:
    with cx.edit(WORLD, Tally) as tally:
        for change in changes:
            tally.heard += [change.kind, *(rank.value if rank else -1 for rank in (change.before, change.after))]


@w.handler
def beat(cx: Cx, on: On[Beat]) -> None:
    with cx.edit(WORLD, Tally) as tally:
        tally.beats += on.event.count


@w.handler
def echo(cx: Cx, on: Annotated[On[Echo], w.With(Counter), w.Without(Tag)]) -> None:
    with cx.edit(on.target, Counter) as counter:
        counter.n += 100


@w.handler
def relay(cx: Cx, on: Annotated[On[Baton], w.With(Trace)]) -> w.Flow:
    if on.event.route[:1] != ["python"]:
        return w.Flow.CONTINUE
    print("baton in python")
    rest, is_dropped = on.event.route[1:], on.event.drops
    with cx.edit(on.target, Trace) as trace:
        trace.steps.append("python")
        if rest:
            is_dropped = cx.send_now(on.target, Baton(rest, is_dropped)).outcome == w.Outcome.CANCELLED
    return w.Flow.CANCEL if is_dropped else w.Flow.COMPLETE


@w.handler(after="act")
def judge(cx: Cx, on: On[Act]) -> w.Flow | None:
    return w.Flow.CANCEL if on.event.what == "vetoed" else None


@w.handler(priority=1, required=True)
def guard(cx: Cx, on: On[Act]) -> None:
    if on.event.what == "doubted":
        raise w.Error("the guard has doubts")


@w.migration
def to_cents(old: OldPurse) -> Purse:
    return Purse(int(old.coins * 100))


def filled(friend: Entity, kind: w.Prefab) -> Every:
    return Every(
        *(True, 255, -128, 65535, -32768, 2**32 - 1, -(2**31), 2**64 - 1, -(2**63), 2**128 - 1, -(2**100), -1.5, 1e300),
        *("é\0🌱", bytes([0, 128, 255]), friend, w.NONE, kind, Mood.CALM, Circle(2.5), -300, (1, 2, 300)),
        *([Mood.ANGRY, Mood.CALM], {"b": -70000, "a": 1}, Vec2(1, -2), Tree(1, [Tree(-2)])),
    )


def spawn(cx: Cx, seven: w.Prefab) -> list[int]:
    first = cx.spawn(Rank(-4), w.Name("first"))
    cx.spawn(Rank(6), Tag(), sector=3)
    part = cx.spawn_prefab(seven, Rank(9))
    many = cx.spawn_prefabs("seven", 3, sector=3)
    cx.add(first, Every(part=part))
    twin = cx.clone(first)
    cx.set_field(twin, Rank, "value", 0)
    cx.despawn(many[1])
    cx.move_to(many[2], 0)
    cx.remove(first, w.Name)
    cx.set_enabled(first, Rank, False)
    return [
        len(cx.find(Rank, "value", 9)),
        len(cx.find_range(Rank, "value", at_least=-4, below=6)),
        len(cx.instances_of(seven)),
        sum(counter.n for counter in cx.get_many(many, Counter) if counter),
        cx.sector_of(many[0]) or 0,
        cx.named("first") == [twin],
        cx.owner_of(part) == first,
        cx.exists(many[1]),
        cx.is_enabled(first, Rank),
        cx.has(first, Rank),
    ]


def reflect(cx: Cx, target: w.Target, act: Act) -> None:
    for one in cx.components_of(target):
        act.words.append(one.name)
        if "counted" in one.attributes:
            act.words += [f"{field.name}: {field.type}" for field in one.fields]
            act.numbers.append(cx.have_equal(target, act.other, one))
            act.numbers += [cx.has_enabled(target, one), cx.has_enabled(act.other, one)]
            cx.copy(target, act.other, one)
            act.numbers.append(cx.have_equal(target, act.other, one))
    if (kind := cx.find_type("anchor:Kit")) and (kit := cx.value(target, kind)):
        act.words.append(kit["colour"][0])
        act.numbers += [len(kit["long"]), kit["long"][0] == 3, len(cx.types())]


def refusal(attempt: Callable[[], object]) -> str:
    try:
        attempt()
    except w.Error as error:
        return {w.ErrorKind.NO_ENTITY: "no entity", w.ErrorKind.DENIED: "denied"}.get(error.kind, "other")
    return "allowed"


Ranked = Query[Mut[Rank] | None, w.OrDefault[Purse], Annotated[bool, w.IsEnabled(Tag)]]


@w.handler
def act(cx: Cx, on: On[Act], counters: Query[Entity, Mut[Counter]], ranked: Annotated[Ranked, w.With(Body)]) -> None:
    target, other, seven = on.target, on.event.other, cx.prefab("seven")
    numbers, words = on.event.numbers, on.event.words
    match on.event.what:
        case "fill":
            cx.set(target, filled(other, seven))
            cx.add(other, Every())
            cx.add(other, Kit())
        case "copy":
            every, kit = cast(Every, cx.get(target, Every)), cast(Kit, cx.get(target, Kit))
            numbers += [every.small, every.signed_long, every.maybe or 0, kit.gruf6udfe]
            words.append(every.text)
            cx.set(other, every)
            cx.set(other, kit)
        case "optional":
            for rank, purse, is_enabled in ranked:
                numbers += [rank.value if rank else -1, purse.cents, is_enabled]
                if rank:
                    rank.value += 1
        case "bump":
            with cx.edit(target, Counter) as counter:
                counter.n += 1
                bump = cx.send_now(target, Bump()).event
                numbers += [bump.total, counter.n]
                counter.n += 1000
            words.append(bump.sender)
        case "bump rows":
            for _, counter in counters:
                counter.n += 1
                cx.send_now(other, Bump())
                numbers.append(counter.n)
                counter.n += 1000
        case "bump columns":
            for batch in counters.batches():
                column = batch[Counter].n
                for row in range(len(batch)):
                    column[row] += 1
                    cx.send_now(other, Bump())
                    numbers.append(column[row])
                    column[row] += 1000
        case "steal":
            for _, counter in counters:
                with cx.edit(other, Counter) as victim:
                    victim.n -= 1
                    numbers.append(counters.count())
                    counter.n += 10
        case "gather":
            for entity, counter in counters:
                if counter.n:
                    cx.add(entity, Rank(counter.n))
                else:
                    cx.despawn(entity)
            numbers += [counters.count(), counters.in_sectors(3).count(), counters.in_sectors().count()]
        case "ask":
            reply = cx.send_now(seven, Bump())
            numbers += [reply.event.total, reply.outcome, len(cx.prefabs_with(Counter))]
        case "spawn":
            numbers += spawn(cx, seven)
        case "bounds":
            ranges = [{"above": 0, "at_most": 9}, {"at_least": 0, "below": 9}, {"above": 6}, {"at_most": -4}]
            numbers += [len(cx.find_range(Rank, "value", **ends)) for ends in ranges]
        case "merge":
            abroad = cx.spawn_prefab(seven, sector=4)
            cx.merge_sectors(4, 3)
            numbers += [counters.in_sectors(*some).count() for some in ([4], [3], [0, 3])]
            numbers.append(cx.sector_of(abroad) or 0)
        case "shutdown":
            cx.shutdown()
        case "timers":
            cx.send_after(0.5, WORLD, Beat(100))
            cx.set_field(WORLD, Tally, "timer", cx.send_every(0.25, WORLD, Beat(1)))
        case "cancel":
            cx.cancel(cx.resource(Tally).timer)
        case "switch":
            cx.switch("slow", True)
        case "ranges":
            token = cx.token_of(target, Trace)
            length, on.event.words = cx.read_range(target, Trace, "steps", 1, 9)
            numbers += [length, token == cx.token_of(target, Trace)]
            cx.write_range(target, Trace, "steps", 0, 2, ["new"])
            numbers.append(token == cx.token_of(target, Trace))
        case "reflect":
            reflect(cx, target, on.event)
        case "random":
            rng = cx.rng()
            numbers += [rng.bits() >> 1, rng.below(1000), int(rng.range(0.1, 7.3) * 2**28)]
            numbers.append(rng.for_entity(other).below(1000))
        case "refused":
            words.append(refusal(lambda: cx.add(other, Tag())))
            words += [refusal(lambda: cx.get(target, Secret)), refusal(lambda: cx.prefab("nothing"))]
            cx.add(target, Tag())
        case "fail" | "crash" | "vetoed" as what:
            cx.add(target, Tag())
            print("about to", what)
            if what == "crash":
                raise RuntimeError("the probe has crashed")
            if what == "fail":
                cx.add(target, Tag())
        case what:
            raise w.Error(f"there is no act `{what}`")
