"""Numbers with a currency, a unit or a percent sign."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("error")
FORMS = [
    "{s}${n}",
    "${s}{n}",
    "{s}{n} €",
    "{s}{n}€",
    "USD {s}{n}",
    "{s}{n} CHF",
    "R$ {s}{n}",
    "{s}{n} kg",
    "{s}{n}°C",
]
FORMS += [
    "{s}{n} km/h",
    "{s}{n} m²",
    "{s}{n} sq ft",
    "{open}£{n}{close}",
    "$ {open}{n}{close}",
    "{n}{s}",
    "{s}{n} %",
]


@given(st.lists(st.integers(-(10**9), 10**9), max_size=6), st.booleans())
@pytest.mark.parametrize("form", FORMS)
def test_amounts_are_read_back(read_cells, form, cents, is_european):
    values = np.array([150, -123_456, *cents]) / 100
    marks = str.maketrans(",.", ".,") if is_european else {}
    cells = [
        form.format(
            n=f"{abs(v):,.2f}".translate(marks), s="-" * (v < 0), open="(" * (v < 0), close=")" * (v < 0)
        )
        for v in values.tolist()
    ]
    np.testing.assert_allclose(read_cells(cells), values / (100 if "%" in form else 1))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200", "$950", "700", "$ -", "n/a"], [1200, 950, 700, 0, np.nan]),
        (["1 year", "2 years", "0"], [1, 2, 0]),
        (["₹1,23,456", "₹99"], [123456, 99]),
        (["36 months", "60 months"], [36, 60]),
        (["5 m", "7 m"], [5, 7]),
    ],
)
def test_spellings(read_cells, cells, numbers):
    np.testing.assert_array_equal(read_cells(cells), numbers)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$1.50", "$2.50", "€3.50"], r"line 4.*'€3.50' where a number in '\$'"),
        (["1.5 kg", "2.5 kg", "300 g"], "'300 g' where a number in 'kg'"),
        (["12.5%", "13%", "14"], "'14' where a number in '%'"),
        (["1.5k", "2k", "800"], "'800' where a number in 'k'"),
        ([f"{n} {unit}" for n in range(1, 7) for unit in ("kg", "lb", "g")], "where a number in 'kg'"),
        ([f"${n}.50" for n in range(9)] + ["free"], "'free' where a number.*--missing free"),
        (["1.200 €", "950 €"], "--decimal"),
        (["1,200 kg", "950 kg"], "--decimal"),
    ],
)
def test_doubtful_amounts_are_refused(read_cells, cells, message):
    with pytest.raises(ValueError, match=message):
        read_cells(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["2WD", "4WD"],
        ["4th", "5th"],
        ["A1", "A2"],
        ["SKU100", "SKU200"],
        ["<5", "5-9", "10+"],
        [f"{row}{seat}" for row in range(1, 6) for seat in "ABC"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "AB"],
    ],
)
def test_codes_stay_text(read_cells, cells):
    assert read_cells(cells * 2).tolist() == cells * 2


def test_description_names_the_units(read):
    table = read("a,b,y\n$1.50,5%,u\n$2,6%,v\n")
    assert table.describe().endswith("('a' in $; 'b' in % as fractions)")


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("form", ["{},50 €", "{},5%", "10{}.5 kg", "${}.50", "1{} Jan 2024", "0{}:30"])
@pytest.mark.parametrize("above", ["", "body mass{0}y\n", "Report of 5 Jan 2024\n\nbody mass{0}y\n"])
def test_the_layout_is_found_around_amounts_and_dates(read, sep, form, above):
    quote = '"' * (sep in form)
    rows = "".join(f"{quote}{form.format(i)}{quote}{sep}{'uv'[i % 2]}\n" for i in range(10))
    table = read(above.format(sep) + rows)
    assert (list(table.X), table.y.tolist()) == (["body mass" if above else "x0"], ["u", "v"] * 5)
    assert table.X.dtypes.iloc[0].kind in "fM"


def test_amounts_in_many_units_are_doubted(read):
    rows = [f"{n} {unit},{y}\n" for n in range(1, 4) for unit in ("kg", "lb", "g", "oz") for y in "uv"]
    assert "amounts in several units" in read("v,y\n" + "".join(rows)).findings[0].message


@pytest.mark.parametrize("units", [(" kg", " lb", " g", " oz"), ("K", "M", "")])
def test_varied_amounts_in_many_units_are_refused(read, units):
    rows = [f"{n}.5{unit},{'uv'[n % 2]}\n" for n in range(1, 9) for unit in units]
    with pytest.raises(ValueError, match=r"'v' holds amounts in several units.*--categorical v"):
        read("v,y\n" + "".join(rows))


def test_a_units_case_counts_only_where_it_can_mean_something(read):
    def weights(*units):
        return read("v,y\n" + "".join(f"{n}.5 {units[n % 3]},{'uv'[n % 2]}\n" for n in range(12))).X["v"]

    assert weights("kg", "Kg", "KG").tolist() == [n + 0.5 for n in range(12)]
    with pytest.raises(ValueError, match="'mW' is expected"):
        weights("mW", "mW", "MW")


def test_dollars_do_not_settle_the_points_of_a_semicolon_file(read):
    with pytest.raises(ValueError, match=r"'2\.073', where the mark could.*--decimal"):
        read("pay;n;y\n$7.50;2.073;u\n$8.25;388;v\n")
