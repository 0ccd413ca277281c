import pytest

from tests.ingest.reading import cells, refusal, upload, warnings


def file_of(*words, separator=","):
    return "".join(
        f'{row}{separator}"{word}"\n'
        for row, word in zip(["id", *range(len(words))], ["x", *words], strict=True)
    )


def column(*words, separator=",", **options):
    return cells(file_of(*words, separator=separator), **options)["x"]


def test_na_and_none_are_categories_unless_a_numeric_column_uses_na():
    content = "region,addon,y\nNA,None,1\nEU,Basic,0\n,Basic,0\nNA,,1\n"
    assert cells(content)["region"] == ["NA", "EU", None, "NA"]
    assert cells(content)["addon"] == ["None", "Basic", "Basic", None]
    assert "region" in warnings(content)["na_kept"]
    assert cells("region,y\nNA,NA\nEU,0\n") == {"region": [None, "EU"], "y": [None, 0]}


def test_missing_words():
    assert column("1", "?", "n/A", "#N/A", "nan", "Null", "na") == [1, *[None] * 6]
    assert column("?", "-", "", "NULL", missing=["-"]) == [None] * 4
    assert column("?", "-", "", "NULL", missing=["-"], default_missing=False) == ["?", None, None, "NULL"]
    assert column("?", "NULL", missing=[""]) == ["?", "NULL"]
    assert column("1", "-999", "-999.0", missing=["-999"]) == [1, None, None]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["1e3", "+2", ".5", "−3"], [1000, 2, 0.5, -3]),
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["$1", "€2"], ["$1", "€2"]),
        (["12%", "7"], ["12%", "7"]),
        (["007", "12"], ["007", "12"]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["9007199254740992", "1e20"], [9007199254740992, 1e20]),
        (["TRUE", "true", "False", ""], [True, True, False, None]),
        (["e\u0301", "é", "a\xa0b"], ["é", "é", "a b"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_spellings(words, expected):
    found = column(*words)
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


def test_a_number_that_either_mark_reads_is_never_guessed():
    assert "1.234 with decimal=point and 1234 with decimal=comma" in refusal(
        file_of("1.234", "5", separator=";")
    )
    assert "1234 with decimal=point" in refusal(file_of("1,234", "5"))
    assert column("1.234", separator=";", decimal="comma") == [1234]
    assert column("1,234", decimal="point") == [1234]
    assert "decimal_assumed" in warnings(file_of("1.234", separator="\t"))


def test_other_columns_settle_the_decimal_mark():
    assert column("1.234") == [1.234]
    assert cells("x;y\n1.234;0,5\n")["x"] == [1234]
    assert cells("x;y\n1.234;0.5\n")["x"] == [1.234]
    assert cells('x,y\n"1,234",0.5\n')["x"] == [1234]
    assert "mixed_decimal_marks" in warnings('x,y\n"1,2",0.5\n')


def test_a_stray_word_is_refused_with_its_line_and_its_mends():
    content = file_of(*range(50), "unknown", *range(50))
    assert '"x" has "unknown" at line 52' in refusal(content)
    assert cells(content, missing=["unknown"])["x"][49:52] == [49, None, 0]
    assert cells(content, categorical=["x"])["x"][49:52] == ["49", "unknown", "0"]


@pytest.mark.parametrize(
    "words",
    [
        [3101, 3102, 3103, "PC 175"],
        [*[0, 1, 2] * 100, "3+"],
        [*range(1000, 2000), *(f"C{i}" for i in range(15))],
        [*range(1, 200), *(f"{i}a" for i in range(1, 40))],
        [*range(10000, 10200), "10001-1234", "10003-2222"],
        [*range(300, 325), *["Golf", "Polo"] * 100],
        [*(f"192.168.100.{i}" for i in range(1, 200))],
    ],
    ids=["tickets", "children", "invoices", "houses", "postcodes", "models", "addresses"],
)
def test_text_that_is_often_digits_is_not_refused(words):
    assert column(*words) == list(map(str, words))


@pytest.mark.parametrize("strays", [["4O"], ["<5", ">90"], ["\\N"] * 500])
def test_slips_bounds_and_placeholders_among_measurements_are_refused(strays):
    assert "at line 52" in refusal(file_of(*range(50), *strays))


def test_a_scale_with_a_word_in_it_is_categorical():
    assert column(*["1", "2", "3+"] * 5)[:3] == ["1", "2", "3+"]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ([*range(200), *(f"C{i}" for i in range(30))], "mixed_column"),
        ([1.5, 2.5, "-", 3.5] * 20, "mixed_column"),
        (["2024-01-01", "NaT", "2024-01-02", "NaT"], "mixed_column"),
        (["1 kg", "2.5 kg", "3 kg"], "numbers_with_units"),
        (["male", "Male", "female"], "similar_categories"),
    ],
)
def test_doubtful_categories_are_reported(words, code):
    assert list(warnings(file_of(*words))) == [code]


@pytest.mark.parametrize("word", ["inf", "-Infinity", "1e999"])
def test_an_infinite_cell_is_refused(word):
    assert "line 3, which is infinite" in refusal(file_of("1.5", word))


def test_a_type_can_be_chosen():
    assert column("007", "12", numeric=["x"]) == [7, 12]
    assert upload(file_of("10", "2.0", "2"), categorical=["x"]).table.column("x").categories == (2, 10)
    assert column("1.1", "1.10", categorical=["x"]) == ["1.1", "1.10"]
    assert '"a" at line 2' in refusal(file_of("a"), numeric=["x"])
    assert 'Did you mean "x"' in refusal(file_of("a"), numeric=["X"])
    assert "both" in refusal(file_of("1"), numeric=["x"], categorical=["x"])


@pytest.mark.parametrize(
    "words",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/02/01"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24"],
        ["31.01.2024", "1.2.2024"],
        ["31 Jan 2024", "01-FEB-24"],
        ["January 31, 2024", "Feb 1 2024"],
        ["2024年1月31日", "2024年2月1日"],
    ],
)
def test_dates(words):
    read = upload(file_of(*words, "NA")).table.column("x")
    assert read.type == "date"
    assert read.values[0] == 19753 * 86400
    assert [read.label(value) for value in read.values] == ["2024-01-31", "2024-02-01", None]


def test_times_are_kept_and_zones_become_utc():
    assert column("2024-01-31 10:30:00.5", "2024-02-01") == ["2024-01-31T10:30:00.500000", "2024-02-01"]
    assert column("2024-01-31T10:30:00+02:00", "2024-01-31T10:30:00Z") == [
        "2024-01-31T08:30:00",
        "2024-01-31T10:30:00",
    ]
    assert column("1/31/2024 12:05 AM", "1/31/2024 1:05:09 pm -0130") == [
        "2024-01-31T00:05:00",
        "2024-01-31T14:35:09",
    ]


def test_day_and_month_are_never_guessed():
    message = refusal(file_of("01/01/2024", "01/02/2024"))
    assert "line 3, which is 2024-02-01 with date_order=dmy and 2024-01-02 with date_order=mdy" in message
    assert column("01/02/2024", "2024-03-04", date_order="dmy") == ["2024-02-01", "2024-03-04"]
    assert column("01/02/2024", date_order="mdy") == ["2024-01-02"]


@pytest.mark.parametrize("word", ["31.01.24", "31-01-24"])
def test_a_short_year_makes_a_date_too(word):
    assert "date_order=ymd" in refusal(file_of(word))
    assert column(word, date_order="dmy") == ["2024-01-31"]


def test_a_date_that_does_not_exist_is_refused():
    assert '"2023-02-29" at line 5' in refusal(
        file_of("2023-01-01", "2023-01-02", "2023-01-03", "2023-02-29")
    )


def test_dates_against_the_given_order_are_refused():
    assert '"1/31/2024" at line 2' in refusal(file_of("1/31/2024", "1/30/2024"), date_order="dmy")


@pytest.mark.parametrize("spelling", ["<{}.5", "{},5"])
def test_numbers_in_two_styles_are_refused(spelling):
    words = [*(f"{i}.5" for i in range(40)), *map(spelling.format, range(30))]
    assert "at line 42" in refusal(file_of(*words))


def test_thousands_of_ids_are_sorted_by_code_point():
    ids = ["id", *(f"id{'é' * (i % 7)}{i * 7919 % 5000}" for i in range(5000))]
    assert upload(file_of(*ids)).table.column("x").categories == tuple(sorted(ids))
    assert column(*ids) == ids


@pytest.mark.parametrize("n_distinct", [1_500, 30_000])
def test_a_long_column_of_text_keeps_each_word_once(n_distinct):
    words = [f"w{i * 7919 % n_distinct}" for i in range(30_000)]
    # Words that tie in their first bytes, one that a padded space would misplace, a repeat and a gap.
    words += ["w1 and more", "w1 and less", "w1\tb", "w1 and more", None]
    content = file_of(*(word or "" for word in words))
    assert upload(content).table.column("x").categories == tuple(sorted(set(words[:-1])))
    assert cells(content)["x"] == words


def test_thousands_of_spellings_of_one_word_are_one_category():
    words = [f"{' ' * (i // 50)}a{' ' * (i % 50)}" for i in range(2_500)]
    assert upload(file_of(*words)).table.column("x").categories == ("a",)


def test_a_word_among_thousands_of_numbers_is_found():
    assert '"1.2.3" at line 3,' in refusal(file_of("0.5", "1.2.3", *(f"{i}.25" for i in range(3_000))))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["$1,200.00", "($45.10)", "$7.25"], [1200, -45.1, 7.25]),
        (["$ 1,200.00", "$ (45.10)", "$ -"], [1200, -45.1, 0]),
        (["1.200,00", "45,10-", "(7)"], [1200, -45.1, -7]),
        (["(2.5%)", "4%"], [-0.025, 0.04]),
        (["EUR 1.200,50", "–3 EUR"], [1200.5, -3]),
        (["R$ 1,50", "-R$ 2"], [1.5, -2]),
        (["12,5 kr.", "3 kr."], [12.5, 3]),
        (["USD 1", "EUR 2"], ["USD 1", "EUR 2"]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["1", "2-"], ["1", "2-"]),
        (["007.1", "7.1", "008.45", "8.45"], ["007.1", "7.1", "008.45", "8.45"]),
        (["007.1", "7.1"], ["007.1", "7.1"]),
        (["008.45", "401.9"], ["008.45", "401.9"]),
        (["05.3", "12.1"], [5.3, 12.1]),
    ],
)
def test_amounts_and_codes(words, expected):
    assert column(*words) == expected


def test_naming_a_stray_word_as_missing_changes_nothing_else():
    content = "x,n,city\n1,?,N/A\n2,NA,NA\nunknown,3,Rome\n4,4,?\n"
    assert "missing=" in refusal(content)
    assert cells(content, missing=["unknown"]) == cells(content.replace("unknown", ""))
    assert cells(content, missing=["unknown"])["city"] == [None, None, "Rome", None]


def test_giving_the_decimal_mark_changes_no_column_that_proves_its_own():
    content = "a;b;c\n1.234;0,5;0.5\n"
    assert "decimal=comma" in refusal(content)
    assert cells(content, decimal="comma") == {"a": [1234], "b": [0.5], "c": [0.5]}
    assert '"c"' in warnings(content, decimal="comma")["mixed_decimal_marks"]
