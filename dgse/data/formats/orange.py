"""Orange's two rows below the header, which give each column's type and role."""

import re

Row = list[str]
_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
NOT_FEATURES = ("meta", "m", "ignore", "i", "weight", "w")
_ROLE = re.compile(r"class|meta|ignore|weight|[cmiw]|\S+=\S*")


def count_declarations(rows: list[Row]) -> int:
    """How many rows below the header, which is ``rows[0]``, declare types and roles."""
    if len(rows) < 3:
        return 0
    types, roles = rows[1], rows[2]
    has_roles = all(_ROLE.fullmatch(word) for cell in roles for word in cell.split())
    data = rows[2 + has_roles :]
    recurs = []
    for i, cell in enumerate(types):
        if cell and cell not in _TYPES and " " not in cell:
            return 0
        values = {row[i] for row in data if i < len(row)} - {"", "?"}
        # A discrete column may list its values instead.
        if " " in cell and not values.issubset(re.split(r"(?<!\\) ", cell)) and "\\" not in cell:
            return 0
        recurs += [cell in values] * bool(cell)
    # Letters such as c and d could be a row of data, but then they would come again.
    if has_roles and recurs and ("class" in roles or not any(recurs)):
        return 2
    if has_roles and ("" in roles or len(roles) < len(types)) and not all(recurs):
        return 2
    is_clear = len(data) >= 10 or any(len(cell) > 1 for cell in _TYPES.intersection(types))
    return int(is_clear and not any(recurs) and 2 * len(recurs) > len(types))


def with_role(roles: Row, *words: str) -> list[int]:
    return [i for i, cell in enumerate(roles) if set(cell.split()).intersection(words)]


def text_columns(types: Row) -> list[int]:
    return [i for i, cell in enumerate(types) if cell in ("d", "discrete") or " " in cell]
