"""Which columns of a file are the target, the groups, text, or no features at all."""

from dataclasses import dataclass
from typing import Any, Self

from dgse.data.columns import find_column
from dgse.data.formats.base import Cells, OpenTable
from dgse.data.not_data import holds_row_index, index_candidates
from dgse.support.messages import option


@dataclass(frozen=True)
class Roles:
    """The positions of the columns that the user named."""

    target: int
    groups: int | None
    dropped: set[int]
    text: set[int]  # to be read as strings
    prose: set[int]  # those of them that are free text
    aside: list[int]
    kept: set[int]

    @classmethod
    def find(
        cls, opened: OpenTable, names: list[str], *, target: Any, groups: Any, **lists: tuple[Any, ...]
    ) -> Self:
        """`lists` are `read_table`'s `drop`, `categorical`, `text`, `aside` and `keep`."""
        found = {role: [find_column(column, opened, names, role) for column in lists[role]] for role in lists}
        roles = cls(
            find_column(opened.default_target if target is None else target, opened, names, "the target"),
            None if groups is None or groups is False else find_column(groups, opened, names, "groups"),
            set(found["drop"]),
            {*found["categorical"], *found["text"]},
            set(found["text"]),
            found["aside"],
            set(found["keep"]),
        )
        if roles.target in {*roles.dropped, roles.groups, *roles.aside, *roles.prose}:
            raise ValueError(
                f"column {names[roles.target]!r} is the target, so it cannot have another role too. "
                f"If the labels are in another column, name it with {option('target', 'COLUMN')}."
            )
        if both := (roles.kept | roles.prose) & roles.not_features:
            raise ValueError(
                f"column {names[min(both)]!r} cannot be kept as a feature and have another role."
            )
        if len(names) == 1:
            raise ValueError(f"only one column was found. Name the separator with {option('sep', 'CHAR')}.")
        return roles

    @property
    def as_written(self) -> set[int]:
        """The columns that must not be parsed as numbers."""
        return (
            self.dropped | self.text | {self.target} | ({self.groups} if self.groups is not None else set())
        )

    @property
    def not_features(self) -> set[int]:
        return (
            self.dropped | {self.target, *self.aside} | ({self.groups} if self.groups is not None else set())
        )

    def ignored(self, opened: OpenTable) -> list[int]:
        """The columns that the file declares to be no features, unless the user has named them."""
        return sorted(opened.declared_ignored - self.not_features - self.text - self.kept)

    def row_index(self, opened: OpenTable, cells: Cells) -> list[int]:
        """The columns that hold a saved row index, unless the user has named them."""
        names = opened.written_names
        candidates = set(index_candidates(names) if opened.has_header else ()) - self.not_features - self.text
        return [i for i in sorted(candidates - self.kept) if holds_row_index(cells.frame[i], names[i])]
