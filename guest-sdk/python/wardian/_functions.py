"""Systems, handlers, listeners and migrations, declared by their hints."""

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, overload

from . import _host as host
from ._context import Cx
from ._errors import DeclarationError
from ._hints import hints_of, listed
from ._ids import ChangeKind, Entity, Target
from ._query import Query
from ._run import Run
from ._schema import COMPONENT, EVENT, layout_of
from ._terms import Shape, filters_in, split

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Names = str | Sequence[str]
Stage = Literal["init", "collect", "early", "update", "late"]
Side = Literal["authority", "replicas", "both"]


@dataclass
class On(Generic[T]):
    """An event on its way. Filters go in `Annotated`, as in `Annotated[On[Damage], With(Health)]`."""

    #: What it was sent to.
    target: Target
    #: A handler with the grant `intercept` may change it.
    event: T

    @property
    def entity(self) -> Entity:
        """The target, for a handler that expects an entity."""
        return Entity(self.target)


@dataclass(frozen=True)
class Change(Generic[T]):
    """What a commit did to one entity's component."""

    entity: Entity
    kind: ChangeKind
    #: The values on either side of the commit, where there is one.
    before: T | None
    after: T | None
    #: Whether the entity came or went with its whole sector.
    with_sector: bool


class Function:
    def __init__(self, body: Callable[..., Any], name: str, options: list[tuple[str, str]], extra: Any) -> None:
        self.body, self.name, self.options = body, name or body.__name__, options
        #: A system's stage, or the kinds that a listener wants.
        self.extra = extra

    def resolve(self, lead: Sequence[str]) -> list[Any]:
        """Reads the hints of its queries, and gives those of the `lead` parameters that come before."""
        body = self.body
        if inspect.iscoroutinefunction(body) or inspect.isgeneratorfunction(body):
            raise DeclarationError(f"`{self.name}` is async or a generator, and a run cannot wait; use a timer")
        known = hints_of(body)
        hints = [known.get(name) for name in inspect.signature(body).parameters]
        queries = hints[len(lead) :]
        if len(hints) < len(lead) or any(typing.get_origin(split(hint)[0]) is not Query for hint in queries):
            raise self.misfit(lead)
        self.shapes = [Shape(index, hint) for index, hint in enumerate(queries)]
        return hints[: len(lead)]

    def misfit(self, lead: Sequence[str]) -> DeclarationError:
        expected = ", ".join([*lead, "any number of `Query[...]`"])
        return DeclarationError(f"the parameters of `{self.name}` must be, with these hints: {expected}")

    def declared(self) -> Any:
        return host.wit.Function(self.name, [shape.declared() for shape in self.shapes], self.options)

    def call(self, clock: Any, *lead: object) -> Any:
        run = Run()
        try:
            returned = self.body(Cx(run, clock), *lead, *[Query(run, shape) for shape in self.shapes])
        except BaseException:
            # Walks that are still open must write nothing when they are freed, perhaps in another run.
            run.held.clear()
            raise
        run.finish()
        return returned


class System(Function):
    def declare(self) -> Any:
        self.resolve(["`Cx`"])
        return host.wit.System(self.declared(), self.extra)


class Handler(Function):
    def declare(self) -> Any:
        lead = ["`Cx`", "`On[SomeEvent]`"]
        hint, notes = split(self.resolve(lead)[1])
        if typing.get_origin(hint) is not On:
            raise self.misfit(lead)
        self.layout = layout_of(typing.get_args(hint)[0], EVENT)
        filters = [term.declared() for term in filters_in(notes)]
        return host.wit.Handler(self.declared(), self.layout.index, filters)


class Listener(Function):
    def declare(self) -> Any:
        lead = ["`Cx`", "`list[Change[SomeComponent]]`"]
        changes = typing.get_args(self.resolve(lead)[1])
        if len(changes) != 1 or typing.get_origin(changes[0]) is not Change:
            raise self.misfit(lead)
        self.layout = layout_of(typing.get_args(changes[0])[0], COMPONENT)
        return host.wit.Listener(self.declared(), self.layout.index, sum(1 << kind for kind in set(self.extra)))


class Migration:
    def __init__(self, body: Callable[[Any], Any]) -> None:
        self.body = body

    def declare(self) -> Any:
        hints = hints_of(self.body)
        if len(hints) != 2 or "return" not in hints:
            raise DeclarationError(f"`{self.body.__name__}` needs hints such as `(old: OldPurse) -> Purse`")
        self.after, self.before = layout_of(hints.pop("return")), layout_of(*hints.values())
        return host.wit.Migration(self.before.schema, self.after.schema)


systems: list[System] = []
handlers: list[Handler] = []
listeners: list[Listener] = []
migrations: list[Migration] = []


def _options(before: Names, after: Names, rest: dict[str, Any]) -> list[tuple[str, str]]:
    wishes = {"before": before, "after": after}
    each = {key: [names] if isinstance(names, str) else names for key, names in wishes.items()}
    spelt = {"replace" if key == "replaces" else key.replace("_", "-"): value for key, value in rest.items()}
    return [(key, name) for key, names in each.items() for name in names] + listed(spelt)


def _register(body: Any, add: Callable[[Any], None]) -> Any:
    def decorate(body: F) -> F:
        add(body)
        return body

    if body is not None and not callable(body):
        raise DeclarationError(f'options need their names, as in `@system(stage="late")`; found {body!r}')
    return decorate(body) if body else decorate


@overload
def system(body: F, /) -> F: ...
@overload
def system(
    *,
    stage: Stage | str = "update",
    name: str = "",
    before: Names = (),
    after: Names = (),
    every: int | None = None,
    off: bool = False,
    replaces: str | None = None,
    if_any: bool = False,
    per_row: bool = False,
    runs_on: Side | None = None,
) -> Callable[[F], F]: ...
def system(
    body: Any = None, /, *, stage: str = "update", name: str = "", before: Names = (), after: Names = (), **rest: Any
) -> Any:
    """Has the schedule run a function of a `Cx` and any number of queries.

    - `stage` is a stage, or the name of a group.
    - `name` is what the host calls it, if not what Python does.
    - `before` and `after` are other functions, as `module:name` or by a bare name in this module.
    - `every` runs it only in the ticks that this divides, and `off` starts it switched off.
    - `replaces` is another system, whose place it takes.
    - `if_any` skips it while its first query has no row.
    - `per_row` promises that those rows are independent, so that threads can share them.
    - `runs_on` is where it runs in a replicated world. The default is `authority`.
    """
    options = _options(before, after, rest)
    return _register(body, lambda body: systems.append(System(body, name, options, stage)))


def group(
    name: str,
    *,
    stage: Stage | str = "update",
    before: Names = (),
    after: Names = (),
    every: int | None = None,
    off: bool = False,
    runs_on: Side | None = None,
) -> None:
    """Adds a group, whose systems are ordered, paced and switched as one. The options are those of `system`."""
    options = _options(before, after, {"group": True, "every": every, "off": off, "runs_on": runs_on})
    systems.append(System(lambda _: None, name, options, stage))


@overload
def handler(body: F, /) -> F: ...
@overload
def handler(
    *,
    name: str = "",
    before: Names = (),
    after: Names = (),
    priority: int = 0,
    required: bool = False,
    runs_on: Side | None = None,
) -> Callable[[F], F]: ...
def handler(body: Any = None, /, *, name: str = "", before: Names = (), after: Names = (), **rest: Any) -> Any:
    """Has a function of a `Cx`, an `On[SomeEvent]` and any number of queries handle events.

    It returns a `Flow`, or nothing. A higher `priority` runs earlier, and the failure of a `required`
    handler cancels the event. The other options are those of `system`.
    """
    return _register(body, lambda body: handlers.append(Handler(body, name, _options(before, after, rest), None)))


@overload
def listener(body: F, /) -> F: ...
@overload
def listener(*, name: str = "", only: Sequence[ChangeKind] = ..., runs_on: Side | None = None) -> Callable[[F], F]: ...
def listener(
    body: Any = None, /, *, name: str = "", only: Sequence[ChangeKind] = tuple(ChangeKind), **rest: Any
) -> Any:
    """Tells a function of a `Cx`, a `list[Change[SomeComponent]]` and any queries what commits have done.

    `only` lists the kinds of change that it wants. The other options are those of `system`.
    """
    return _register(body, lambda body: listeners.append(Listener(body, name, _options((), (), rest), only)))


def migration(body: F) -> F:
    """Adds a step in a type's history: a function from a class that has `former` to one of a higher `version`."""
    migrations.append(Migration(body))
    return body
