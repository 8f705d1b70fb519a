"""What reading or auditing a table found, as values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing about a table that its user should know.

    Attributes
    ----------
    kind : str
        "duplicates", "id", "subjects", "time", "leak", "separates", "missing code", "imbalance", "labels",
        "values" or "catalog".
    columns : tuple of str
        The columns that it concerns.
    action : str or None
        What dgse did: "grouped", "left out", "ordered" or "blanked". None where it only tells.
    message : str
        One line, which ends with the way to overrule the action, or with a remedy.

    Examples
    --------
    >>> from dgse.data.findings import Finding
    >>> Finding("id", ("id",), "left out", "Column 'id' names each row.").action
    'left out'
    """

    kind: str
    columns: tuple[str, ...]
    action: str | None
    message: str

    @classmethod
    def doubt(cls, kind: str, clause: str) -> "Finding":
        """Make a sentence of a doubt on which dgse does not act."""
        return cls(kind, (), None, clause[:1].upper() + clause[1:])
