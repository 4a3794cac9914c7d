"""What a column's name means: pay, a part of pay, working time, or a protected trait.

Names are matched by whole words, without case or accents, in English, German, French, Spanish,
Portuguese, Italian, Dutch, Polish and the Nordic languages.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

Kind = Literal["pay", "part", "time", "trait"]


class Meaning(NamedTuple):
    """`which` tells one of a kind from another, and the tables below list its values."""

    kind: Kind
    which: str
    #: False for a name such as Base or Genre, which means this only in a table about pay.
    sure: bool = True


# A phrase is written with underscores. Those after the bar are the unsure ones.
_TRAITS = {
    "gender": "gender sex female male woman women geschlecht sexe sexo sesso genero geslacht plec "
    "kjonn sukupuoli | genre genere kon koen man men m_f salutation anrede civilite",
    "race": "race racial rasse raza raca razza | ras rasa black white asian skin_colour skin_color",
    "ethnicity": "ethnicity ethnic hispanic latino bame ethnie ethnizitat etnia etnicidad "
    "etniciteit etnicitet | minority herkunft caste",
    "nationality": "nationality citizenship citizen national_origin native_country birthplace "
    "country_of_birth place_of_birth birth_country birth_place country_of_origin nationalitat "
    "nationalitaet staatsangehorigkeit staatsangehoerigkeit nationalite nacionalidad "
    "nacionalidade nazionalita cittadinanza nationaliteit narodowosc obywatelstwo nationalitet",
    "age": "age dob birthdate birthday dateofbirth birthyear date_of_birth year_of_birth "
    "birth_date birth_year born lebensalter altersgruppe geburtsdatum geburtsjahr naissance edad "
    "nacimiento idade nascimento nascita leeftijd geboortedatum geboortejaar wiek urodzenia alder "
    "fodelsedatum fodselsdato | birth alter eta ika yob generation",
    "religion": "religion religious konfession religiao religione religie religia | faith belief",
    "disability": "disability disabilities behinderung schwerbehinderung schwerbehindert "
    "discapacidad deficiencia disabilita niepelnosprawnosc | disabled handicap",
    "marital status": "marital married civil_status civil_partnership familienstand verheiratet "
    "etat_civil situation_familiale estado_civil stato_civile burgerlijke_staat stan_cywilny "
    "civilstand sivilstand | marriage spouse",
    "sexual orientation": "sexual_orientation sexuality lgbt lgbtq",
    "pregnancy": "pregnant pregnancy maternity",
}
_PARTS = {
    "bonus": "bonus bonuses boni commission commissions variable_pay variable_compensation "
    "incentive_pay performance_pay profit_share tantieme bonificacion gratification premia "
    "sonderzahlung sonderzahlungen "
    "| incentive incentives variable sti lti ltip pramie praemie provision prime primes prima "
    "bono premio premie comision",
    "overtime": "overtime_pay overtime_earnings | overtime uberstunden ueberstunden",
    "allowance": "allowance allowances zulage zulagen zuschlag indemnite indennita toeslag "
    "other_pay shift_pay holiday_pay "
    "| supplement complemento complementos dodatek tip tips",
    "benefits": "| benefit benefits pension retirement equity stock rsu rsus",
    "derived": "compa comparatio range_penetration salary_hike salary_increase pay_rise "
    "pay_increase pay_raise | raise merit_increase",
}
_PAY = (
    "salary salaries pay wage wages earnings income compensation remuneration stipend ctc "
    "total_cash total_comp base_comp total_reward hourly_rate gehalt lohn entgelt vergutung "
    "verguetung einkommen verdienst salaire salaires salario salarios sueldo remuneracion "
    "retribucion remuneracao vencimento stipendio retribuzione salaris loon inkomen wynagrodzenie "
    "pensja lonn palkka arslon manadslon grundlon timlon manedslon "
    "| base basic gross net comp ote tcc ral lon brutto netto brut bezuge revenu placa offer "
    "day_rate daily_rate monthly_rate annual_rate"
)
_TIME = {
    "fte": "fte wte full_time_equivalent whole_time_equivalent beschaftigungsgrad "
    "beschaeftigungsgrad vzae vza etp taux_d_activite taux_d_emploi etat deeltijdfactor "
    "sysselsattningsgrad stillingsprosent | pensum quotite jornada",
    "hours": "hours hrs stunden wochenstunden arbeitszeit wochenarbeitszeit heures horas uren "
    "godziny timmar working_time temps_de_travail | ore timer",
    "part time": "part_time parttime full_time fulltime teilzeit vollzeit temps_partiel "
    "tiempo_parcial deeltijd deltid",
}
#: Unsure words that are sure when they are the whole name, as in 2025 Base.
_SURE_ALONE = "base basic comp ote ral"
#: What follows one of these does not change what a column is: Salary excl. bonus.
_ASIDES = "incl including excl excluding without plus inkl ohne hors"
_PRICES = (
    "price prices cost costs rent fee fees fare charges revenue spend spending expenditure preis "
    "kosten miete prix loyer precio preco prezzo prijs cena pris"
)
_HOURLY = "hourly hour hr stunden stundenlohn horaire hora orario oraria uurloon timlon"
_TOTAL = "total ctc ote tcc totale gesamt totaal"
#: Beside a word for pay, these name a class or a time, and not an amount.
_NOT_AN_AMOUNT = (
    "grade band level scale step point spine class group zone category type basis code id plan "
    "date period frequency cycle schedule currency method status eligible eligibility flag stufe "
    "gruppe niveau nivel grado livello schaal"
)
#: Things, other than people, that have an age.
_THINGS = (
    "house home building property car vehicle company firm business account machine equipment "
    "product tree wine store gestational"
)
#: What may be run together with a word: basepay, Bruttojahresgehalt, agegroup.
_BEFORE = (
    "base basic total annual yearly monthly weekly hourly gross net log ln brutto netto jahres "
    "monats stunden grund gesamt ziel fix basis bruto jaar maand uur employee vorjahres"
)
_AFTER = "usd eur gbp amount rate group range band status"

_LETTERS = str.maketrans({"ø": "o", "ł": "l", "æ": "ae", "ß": "ss"})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning | None:
    """What the column would be in a table about pay; None if nothing special.

    For pay, `which` is "base", "total" or "hourly".
    """
    words = list(takewhile(lambda word: word not in _ASIDES.split(), name_words(name)))
    phrases = {
        "_".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))
    }
    phrases |= {piece for word in words for piece in _pieces(word)}
    found = [each for phrase, each in _vocabulary().items() if phrase in phrases]
    if _any_of(_NOT_AN_AMOUNT, phrases) or "hours" in words:
        found = [each for each in found if each.kind not in ("pay", "part")]
    if _any_of(_THINGS, phrases):
        found = [each for each in found if each.which != "age"]
    if not found:
        return None
    # A part says more than pay does, as in Overtime pay, even if it is unsure alone.
    is_money = any(each.sure and each.kind in ("pay", "part") for each in found)
    if is_money or " ".join(words) in _SURE_ALONE.split():
        found = [each._replace(sure=True) for each in found if each.kind in ("pay", "part")]
    best = max(found, key=lambda each: each.sure)
    if best.kind == "pay" and _any_of(_HOURLY, phrases):
        return best._replace(which="hourly")
    if best.kind == "pay" and _any_of(_TOTAL, phrases):
        return best._replace(which="total")
    return best


def is_pay(name: str) -> bool:
    """Whether the name alone shows that the column is somebody's pay, or a part of it."""
    found = meaning(name)
    return found is not None and found.sure and found.kind in ("pay", "part")


def is_money(name: str) -> bool:
    """Whether the name shows pay, or a price: an amount that is not below zero."""
    return is_pay(name) or _any_of(_PRICES, set(name_words(name)))


def trait(name: str, *, about_pay: bool = True) -> str | None:
    """The protected trait that the column holds: "gender", "age" and so on."""
    found = meaning(name)
    return found.which if found and found.kind == "trait" and (found.sure or about_pay) else None


def name_words(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", name[:200].translate(_LETTERS))
    unaccented = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return [word.lower() for word in _WORD.findall(unaccented)]


def _any_of(listed: str, phrases: set[str]) -> bool:
    return not phrases.isdisjoint(listed.split())


@cache
def _vocabulary() -> dict[str, Meaning]:
    """Where a name has two meanings that are equally sure, the one that comes first here wins."""
    tables: dict[Kind, dict[str, str]] = {
        "part": _PARTS,
        "pay": {"base": _PAY},
        "trait": _TRAITS,
        "time": _TIME,
    }
    return {
        phrase: Meaning(kind, which, sure)
        for kind, table in tables.items()
        for which, listed in table.items()
        for sure, phrases in zip((True, False), listed.split("|"), strict=False)
        for phrase in phrases.split()
    }


def _pieces(word: str) -> list[str]:
    """The parts of a word that is a known one with others run together; otherwise none."""
    if word in _vocabulary():
        return [word]
    for before in _BEFORE.split():
        if word.startswith(before) and (rest := _pieces(word.removeprefix(before))):
            return [before, *rest]
    endings = [after for after in _AFTER.split() if word.endswith(after)]
    stems = [[word.removesuffix(after), after] for after in endings]
    return next((pieces for pieces in stems if pieces[0] in _vocabulary()), [])
