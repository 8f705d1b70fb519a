"""What a pickled object is first read as."""

from collections.abc import Callable
from typing import Any, Self

# The objects inside an `Old` have been migrated by the time that it is.
Migration = type | Callable[[Any], object]


class Old:
    """The attributes of a pickled object, and nothing of its class. Making one runs no code of the file's."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        old = super().__new__(cls)
        old.arguments = arguments
        return old

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def with_state(kind: Any, old: Any, **changes: Any) -> Any:
    """An instance of today's class that has the old attributes, with these changes."""
    new = object.__new__(kind)
    vars(new).update({name: value for name, value in vars(old).items() if name != "arguments"} | changes)
    return new


def stand_in(migration: Migration) -> type[Old]:
    """A class whose instances turn into today's objects once they have their attributes.

    They must turn in place, since the pickle may have put them inside other objects already.
    """

    class Turning(Old):
        def __setstate__(self, state: object) -> None:
            super().__setstate__(state)
            new = with_state(migration, self) if isinstance(migration, type) else migration(self)
            attributes = dict(vars(new))
            vars(self).clear()
            vars(self).update(attributes)
            object.__setattr__(self, "__class__", type(new))

    return Old if migration is Old else Turning
