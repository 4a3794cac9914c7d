"""Where the table is: totals at any length, other tables, and headers of every sort."""

import tracemalloc

import pytest

import leastwise as lw
from leastwise.errors import LeastwiseError, Option
from leastwise.tables import open_table
from leastwise.tables.formats import delimited, splitting


def regions(count, label, size=6):
    """Lines of data and of each region's total, and the x of the data."""
    lines, xs = [], []
    for region in range(count):
        own = [10 + (region * 7 + n * n) % 23 for n in range(size)]
        lines += [f"R{region},{x},{x + 0.5}" for x in own]
        lines += [f"{label.format(f'R{region}')},{sum(own)},{sum(own) + size / 2}"] * bool(label)
        xs += own
    return lines, xs


def text(lines, header="g,x,y"):
    return "\n".join([header, *lines, ""])


@pytest.fixture(params=[None, 700], ids=["whole", "in runs"])
def any_length(request, in_runs_of):
    if request.param:
        in_runs_of(request.param)


@pytest.mark.parametrize("label", ["Subtotal {}", "{} Total", "Total"])
def test_subtotals_that_add_up_are_skipped(read, file, any_length, label):
    lines, xs = regions(40, label)
    got = read(file(text([*lines, f"Grand total,{sum(xs)},"])))
    assert got.values["x"] == xs
    assert got.notes == {"skipped": "Skipped 41 rows of totals."}


def test_subtotals_are_found_however_long_the_groups(file):
    lines, _ = regions(2, "{} Total", size=15_000)
    fit = lw.fit(file(text(lines)), "y ~ x")
    assert (fit.n, fit.coefficients) == (30_000, pytest.approx({"Intercept": 0.5, "x": 1}))


def test_totals_may_head_their_rows_or_add_other_totals(read, file):
    heading = ["Total A,30,3", "a,10,1", "a,20,2", "Total B,70,7", "b,30,3", "b,40,4"]
    assert read(file(text(heading))).values["x"] == [10, 20, 30, 40]
    year = ["a,10,1", "a,20,2", "A Total,30,3", "b,30,3", "b,40,4", "B Total,70,7"]
    nested = [*year, "2023 Total,100,10", *year, "2024 Total,100,10", "c,5,5"]
    assert read(file(text(nested))).values["x"] == [10, 20, 30, 40] * 2 + [5]


def test_a_total_may_be_labelled_in_the_second_column(read, file, any_length):
    lines, xs = regions(40, "Total")
    assert read(file(text([f"2024,{line}" for line in lines], "year,g,x,y"))).values["x"] == xs


def test_amounts_with_suffixes_add_up_and_are_no_names(read, file):
    lines = ["a,100 km,1.5K", "a,200 km,2K", "Total,300 km,3.5K", "b,50 km,1K"]
    assert read(file(text(lines))).values["x"] == [100, 200, 50]
    with pytest.raises(LeastwiseError, match="no header"):
        read(file("10K,1.5M\n20K,2.5M\n30K,3.5M\n"))
    for names in (["1M", "3M"], ["100 mg", "200 mg"], ["2024 Sales", "2025 Sales"]):
        assert list(read(file(text(["1,2", "3,4"], ",".join(names)))).values) == names


def test_totals_and_then_an_average_end_a_table(read, file, any_length):
    lines, xs = regions(40, "")
    foot = [f"Totals for 2024,{sum(xs)},{sum(xs) + 120}", "Average,21,21.5"]
    assert read(file(text([*lines, *foot]))).values["x"] == xs


@pytest.mark.parametrize("rows", [5, 300])
@pytest.mark.parametrize("is_sorted", [True, False])
def test_many_rows_that_do_not_add_up_are_a_company(read, file, any_length, rows, is_sorted):
    firms = {"Aral": 4, "Total": 7}
    lines = [f"{firm},FR,{n},{2 * n + more}" for n in range(rows) for firm, more in firms.items()]
    lines = ["Shell,FR,1,5"] * 9 + (sorted(lines) if is_sorted else lines)
    got = read(file(text(lines, "Company,Country,x,y")))
    assert got.values["Company"].count("total") == rows
    assert f"Kept as data {rows} rows" in got.notes["total_kept"]


def test_the_sum_below_a_company_named_total_is_still_a_total(read, file):
    lines = [f"{firm},{10 + n * n}" for n in range(12) for firm in ("Aral", "Total")]
    got = read(file(text([*lines, f"Total,{2 * (120 + 506)}"], "Company,x")))
    assert len(got.lines) == 24


def test_a_label_like_a_mean_in_every_row_takes_flat_memory(file, in_runs_of):
    in_runs_of(20_000)
    peaks = []
    for rows in (3000, 3000, 30_000):  # The first loads the libraries.
        table = open_table(file(text([f"Mean temperature,{n % 9},2" for n in range(rows)])))
        tracemalloc.start()
        assert sum(block.height for block in table.blocks([table.column("x")])) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


def test_line_breaks_in_quotes_are_left_to_polars(read, file, in_runs_of, monkeypatch):
    in_runs_of(2000)
    by_hand, from_rows = [], delimited._Wanted.from_rows
    monkeypatch.setattr(
        delimited._Wanted, "from_rows", lambda *both: by_hand.extend(both[1]) or from_rows(*both)
    )
    got = read(file(text(['"two\nlines, ""quoted""",1,2', "a,3,4"] * 1000)))
    assert got.lines[-2:] == [2999, 3001]
    assert len(by_hand) < 30


@pytest.mark.parametrize(
    "second", ["\nYearly\ng,x,y", "Yearly\n\ng,x,y", "\nfirm,u,v", "\n2024\ng,x,y"]
)
def test_a_second_table_is_refused_until_one_is_picked(read, file, any_length, second):
    lines, xs = regions(30, "")
    path = file("Monthly\n" + text([*lines, second, "a,700,1", "b,800,2"]))
    with pytest.raises(LeastwiseError, match="more than one table") as caught:
        read(path)
    problem, header = caught.value.problem, 183 + second.count("\n")
    assert problem.line == (183 if second.startswith("Y") else 184)
    assert problem.options == [Option("header_line", 2), Option("header_line", header)]
    first = read(path, header_line=2)
    assert (first.values["x"], f"line {problem.line}" in first.notes["next_table"]) == (xs, True)
    assert list(read(path, header_line=header).values.values())[1] == [700, 800]


def test_words_below_a_table_are_no_second_table(read, file, any_length):
    lines, xs = regions(30, "")
    assert (
        read(file(text([*lines, "", "Some,,", ",notes at,the foot", "of it,,"]))).values["x"] == xs
    )


def test_pages_that_repeat_the_title_are_one_table(read, file, any_length):
    lines, xs = regions(10, "")
    assert read(file(("Pay report\n\n" + text(lines) + "\n") * 3)).values["x"] == xs * 3


def test_columns_parted_by_spaces_are_read_under_comments(read, file, any_length):
    comments = "# Gauge readings\n# Taken weekly, by hand\n#\n"
    rows = "".join(f"{n:5} {n * 1.5:9.2f} \n" for n in range(1, 99))
    got = read(file(comments + rows + "# end of run\n"))
    assert got.values == {"column 1": [*range(1, 99)], "column 2": [n * 1.5 for n in range(1, 99)]}
    assert "no header" in got.notes["no_header"]
    named = read(file(comments + 'site  x\n"Le Mans" 2\nOslo   3\n'))
    assert named.values == {"site": ["le mans", "oslo"], "x": [2, 3]}
    from_r = read(file('"x" "y"\n"1" 2.5 3\n"2" 4 5\n"3" 6 7\n'))
    assert from_r.values == {"column 1": [1, 2, 3], "x": [2.5, 4, 6], "y": [3, 5, 7]}


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        ("when\n2021-08-13 10:00\n2021-08-14 11:00\n", ","),
        ("title\nEngineer 2\nAnalyst 1\n", ","),
        ("x\n400 km\n500 km\n", ","),
        ("x g\n100 a\n2.5 b\n", " "),
        ("#id;x\n#1;2\n#2;3\n", ";"),
        ("pay\n52 000\n61 000\n", ","),
        ("full name,y\nAnn Lee 2,1\nBo Ng 3,2\n", ","),
        ("name\ty\nLee, Ann\t1\nNg, Bo\t2\n", "\t"),
        ("unit,sex,geo\t2020\nPC,F,AT\t1.5\nPC,M,AT\t2\n", "\t"),
        ("tags,y\na;b;c,1\nd;e;f,2\n", ","),
        ("Pay, 2024\nx;y\n1,5;2\n2,5;3\n3,5;4\n", ";"),
        ("x y\n1,5 2,5\n3,5 4,5\n", " "),
    ],
)
def test_the_delimiter_is_what_parts_the_most_lines_alike(content, mark):
    assert splitting.find_delimiter(content) == mark


def test_a_file_with_no_header_says_how_to_read_it(read, file, any_length):
    path = file("".join(f"{n}\t{n + 0.5}\n" for n in range(200)))
    with pytest.raises(LeastwiseError, match="header_line=0"):
        read(path)
    assert read(path, header_line=0).values["column 1"] == [*range(200)]
    assert lw.fit(path, header_line=0).coefficients["column 1"] == pytest.approx(1)


def test_the_first_of_a_surveys_three_rows_names_the_columns(read, file):
    head = 'Id,Q1,Q2\nResponse ID,How many hours?,How old?\n"{""a"":1}","{""b"":1}","{""c"":1}"\n'
    got = read(file(head + "R1,1,30\nR2,2,40\nR3,4,45\n"))
    assert got.values == {"Id": ["r1", "r2", "r3"], "Q1": [1, 2, 4], "Q2": [30, 40, 45]}
    assert got.notes["skipped"] == "Skipped 2 rows that describe the columns."


@pytest.mark.parametrize(
    "head",
    [
        ",2025,,2026,\nName,Base,Bonus,Base,Bonus",
        "Name,2025,,2026,\n,Base,Bonus,Base,Bonus",
        "Pay review\nName,2025,2025,2026,2026\nName,Base,Bonus,Base,Bonus",
    ],
)
def test_a_header_of_two_rows_is_joined(read, file, head):
    got = read(file(text(["a,1,2,3,4", "b,5,6,7,8", "c,9,9,9,9"], head)))
    assert list(got.values) == ["Name", "2025 Base", "2025 Bonus", "2026 Base", "2026 Bonus"]
    assert got.values["2026 Base"] == [3, 7, 9]


@pytest.mark.parametrize(
    "content", ["Équipe,Âge\nÉté,30\nGröße,41\nAção,35\n", "x,y\nŒuf,1\nŒuf,2\n"]
)
def test_a_western_file_is_never_taken_for_another_script(read, file, content):
    got = read(file(content.encode("cp1252")))
    assert got.values == read(file(content)).values
    assert "Windows-1252" in got.notes["encoding"]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("部署,年齢,給与\n営業部,30,400\nシステム開発部,41,520\n人事部,35,450\n", "shift_jis"),
        ("部门,年龄,工资\n销售部,30,400\n技术研发部,41,520\n人力资源部,35,450\n", "gbk"),
    ],
)
def test_the_advice_for_japanese_or_chinese_text_reads_it(read, file, content, encoding):
    expected, path = read(file(content)).values, file(content.encode(encoding))
    try:
        advice = read(path).notes["encoding"]
    except LeastwiseError as error:
        advice = str(error)
    assert encoding in advice
    assert read(path, encoding=encoding).values == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_advice_never_names_the_encoding_that_failed(read, file, encoding):
    with pytest.raises(LeastwiseError) as caught:
        read(file(b"g,x\n\x81\xff,1\n"), encoding=encoding)
    assert [option.value for option in caught.value.problem.options if option.value != encoding]
