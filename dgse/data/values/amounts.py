"""Numbers with a currency, a unit or a percent sign, and negative ones as accountants write them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from dgse.data.values.numerals import is_number

FEW_VALUES = 10
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|SGD|HKD|TRY|AED"
)
_CURRENCY = rf"[A-Z]{{0,3}}[$¢-¥\u20a0-\u20c0\u0e3f]|{_CODES}|(?:kr|Rs|Fr|Rp)\.?|zł|Kč"
_UNITS_OF_ANY_CASE = {"kg", "lb", "oz", "km", "cm", "ft", "in", "ml", "l", "kw", "kwh", "hp", "cc", "km/h"}
_LETTER = r"[^\W\d_]|[%‰°℃℉²³$¢-¥\u20a0-\u20c0]"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+\u2212(]?)\s*(?P<before>{_CURRENCY}|%)?\s*(?P<inner_sign>[-+\u2212(]?)\s*"
    r"(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?(?:[eE][-+]?\d+)?|-)(?P<inner_end>[)-]?)"
    rf"(?P<space>\s*)"
    rf"(?P<after>(?:{_LETTER})(?:{_LETTER}|[/.·]| (?=ft|m|oz|yd)|(?<=m)[23]){{0,11}})?(?P<end>\)?)"
)


class Amount(NamedTuple):
    number: str  # With its sign, and its own decimal mark.
    unit: str = ""
    could_be_code: bool = False  # Like 4WD or 3rd.


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def split_amount(cell: str) -> Amount | None:
    """Part a cell into a number and a unit, which may be empty. None if it is no amount."""
    if is_number(cell):
        return Amount(cell)
    if not (found := _AMOUNT.fullmatch(cell)):
        return None
    before, after = found["before"] or "", found["after"] or ""
    # "1 day" and "2 Days" have one unit, but "m" and "ms" are two.
    word = after.lower() if len(after) > 2 and after.isalpha() and after.istitle() else after
    unit = f"{before} {word.removesuffix('s') if len(word) > 2 else word}".strip()
    signs = found["sign"] + found["inner_sign"] + found["inner_end"] + found["end"]
    if signs not in ("", "+", "-", "\u2212", "()") or after in ("st", "nd", "rd", "th"):
        return None
    if found["digits"] == "-":  # A spreadsheet's accounting format shows zero as "$ -".
        return Amount("0", unit) if is_currency(unit) else None
    number = ("" if signs in ("", "+") else "-") + found["digits"]
    could_be_code = after.isupper() and not (before or found["space"] or is_currency(after))
    return Amount(number, unit, could_be_code and number.isdecimal()) if is_number(number) else None


def usual_unit(cells: Mapping[str, int]) -> str:
    """The unit of most of the rows that hold an amount, given each cell's number of rows."""
    amounts = {cell: amount for cell in cells if (amount := split_amount(cell))}
    rows: Counter[str] = Counter()
    # 230V is a measurement among many others in V, but 12A is a seat beside 12B.
    allows_codes = len(amounts) > FEW_VALUES and len({a.unit for a in amounts.values() if a.unit}) == 1
    for cell, amount in amounts.items():
        if allows_codes or not amount.could_be_code:
            rows[amount.unit] += cells[cell]
    # Money is often written now with its sign and now without.
    if any(map(is_currency, rows)):
        del rows[""]
    return max(rows, key=rows.__getitem__, default="")


def number_in(cell: str, unit: str) -> str | None:
    """A cell's number if it is in this unit, or plainly needs none."""
    amount = split_amount(cell)
    if amount is None:
        return None
    needs_none = not amount.unit and (is_currency(unit) or not amount.number.strip("0.,"))
    return amount.number if _are_one_unit(amount.unit, unit) or needs_none else None


def _are_one_unit(first: str, second: str) -> bool:
    """kg is also typed Kg and KG. But case tells mW from MW, and kb from kB."""
    return first == second or (first.lower() == second.lower() and first.lower() in _UNITS_OF_ANY_CASE)


def are_in_mixed_units(cells: Mapping[str, int]) -> bool:
    """Whether cells such as "12.5 kg" and "300 g" are too varied to be meant as categories."""
    amounts = [amount for cell in cells if (amount := split_amount(cell)) and amount.unit]
    units = {amount.unit for amount in amounts}
    if len(amounts) <= max(FEW_VALUES, 0.8 * len(cells)):
        return False
    # Seats 12A and 14C have the look of amounts too.
    return all(map(is_currency, units)) or (len(units) <= 3 and not all(a.could_be_code for a in amounts))
