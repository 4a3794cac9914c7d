"""Column names as people write them."""

import pytest

from leastwise.design.pay_names import is_pay, meaning, trait

NAMES = {
    ("pay", "base"): "Salary|BasePay|salary_in_usd|Base Salary (£)|basepay|wages|MonthlyIncome"
    "|Bruttojahresgehalt|Rémunération|SUELDO|Årslön|FTE salary|2025 Base|Salary excl. bonus",
    ("pay", "total"): "Total cash|TotalPay|total_compensation|Gesamtvergütung",
    ("pay", "hourly"): "Hourly rate|Pay per hour|Stundenlohn|Bruttostundenlohn|Salaire horaire",
    ("part", "bonus"): "Bonus|2025 Bonus|Bonus pay|Commission|Variable pay|Jahresbonus|Prime",
    ("part", "overtime"): "OvertimePay|Overtime",
    ("part", "allowance"): "Car allowance|OtherPay",
    ("part", "derived"): "Compa-ratio|PercentSalaryHike",
    ("time", "fte"): "FTE|FTE %|Beschäftigungsgrad|Full-time equivalent",
    ("time", "hours"): "Hours|hours-per-week|Overtime hours|Wochenstunden|Base hours",
    ("time", "part time"): "Part-time|Teilzeit",
    ("trait", "gender"): "Gender|SEX|is_female|Geschlecht|Płeć|Género|Kön|Gender code",
    ("trait", "race"): "Race|RaceDesc|Race/Ethnicity",
    ("trait", "ethnicity"): "Ethnic group|Etnia",
    ("trait", "age"): "Age|Age band|agegroup|DOB|Date of Birth|Âge|Alter|Date de naissance",
    ("trait", "religion"): "Religion",
    ("trait", "disability"): "Disability status",
    ("trait", "marital status"): "MaritalStatus|maritalstatus|married|Estado civil",
    ("trait", "nationality"): "Nationality|Country of birth|Staatsangehörigkeit",
}
PLAIN = (
    "Average|Manager|Pay grade|Salary band|PayFrequency|Bonus eligible|Page|Stage|Mileage|Payment"
    "|Essex|Language|Percentage|Years|Department|Hire Date|X2 house age|Alkoholgehalt|Trace|年齢|"
)


@pytest.mark.parametrize(("expected", "names"), NAMES.items())
def test_names_mean_what_they_say(expected, names):
    found = {name: meaning(name) and meaning(name)[:2] for name in names.split("|")}
    assert found == dict.fromkeys(found, expected)


def test_only_whole_words_count():
    assert [name for name in PLAIN.split("|") if meaning(name)] == []


def test_a_word_with_other_senses_counts_only_in_a_table_about_pay():
    assert trait("Genre") == "gender"
    assert trait("Genre", about_pay=False) is None
    assert [is_pay(name) for name in ("Lon", "Gross", "Stock", "tip")] == [False] * 4
    assert [is_pay(name) for name in ("2025 Base", "Bonus", "Overtime pay")] == [True] * 3
