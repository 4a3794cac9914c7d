"""What a column's name says about its part in a review, beyond `design.pay_names`."""

from leastwise.design.pay_names import meaning, name_words

_GRADE = (
    "grade band level rank tier scale paygrade payband joblevel jobgrade entgeltgruppe lohngruppe "
    "gehaltsgruppe tarifgruppe stufe niveau nivel livello grado schaal salarisschaal "
    "classification grupo_profesional categoria_profesional"
)
_NOT_A_GRADE = (
    "education educational degree qualification skill language performance rating satisfaction "
    "risk stress stock option access clearance years months time since date min max minimum "
    "maximum mid midpoint median"
)
_JOB = (
    "title jobtitle job role position occupation designation stelle beruf funktion poste puesto "
    "cargo functie mansione stanowisko"
)
_NOT_A_JOB = "family function satisfaction involvement years months since date status type"
#: An amount or a time that is not what the person now has.
_NOT_CURRENT = (
    "previous prior last old former starting start initial market benchmark target proposed "
    "expected min max minimum maximum mid midpoint median average range ratio percent pct vorjahr "
    "vorjahresgehalt zielgehalt precedent anterior"
)
_NOT_WORKING_TIME = "overtime training sick absence absent leave holiday vacation extra"
_NAME = "name names surname firstname lastname fullname forename vorname nachname nom prenom nombre"
_PERSONAL = (
    "email mail phone telephone mobile address street postcode zip children child dependants "
    "dependents kids parental paternity carer veteran language visa kinder kinderzahl elternzeit "
    "steuerklasse enfants hijos figli kinderen"
)
_COST = "tax taxes deduction deductions payroll"
#: A number with one of these in its name is worked out from pay, and would explain any gap away.
_FROM_PAY = (
    "expected market benchmark midpoint percentile quartile range penetration variance shortfall "
    "ratio"
)
_GROUP = (
    "department dept division team unit centre center location site office region country branch "
    "code job title role position occupation function family abteilung bereich standort "
    "kostenstelle departement departamento"
)
#: Usual reasons for pay to differ, besides a group, a job and a date of service.
_MERIT = (
    "experience exp years year yrs months tenure step increment spine education degree "
    "qualification skill performance rating discipline sector city state erfahrung "
    "berufserfahrung betriebszugehorigkeit betriebszugehoerigkeit dienstjahre ausbildung leistung "
    "anciennete echelon diplome antiguedad experiencia estudios anzianita dienstjaren trede"
)
_ID = "personalnummer personalnr persnr matricule matricola empleado personeelsnummer"
_SERVICE = (
    "hire hired hiring start started join joined joining doj entry service seniority promotion "
    "promoted since eintritt eintrittsdatum embauche entree ingreso alta assunzione"
)
_LEAVING = (
    "termination terminated leaving leaver exit attrition left austritt austrittsdatum sortie "
    "fecha_de_baja fecha_baja cessazione uitdienst"
)
_STAYING = "active is_active employed current current_employee aktiv actif activo"
_CURRENCY = "currency ccy wahrung waehrung devise moneda valuta"
_CURRENCY_CODES = "usd eur gbp chf jpy cad aud inr sek nok dkk pln"
_PERIOD = "frequency period type basis unit"
_NOT_YEARLY = "hourly hour daily day weekly week monthly month monats mensuel mensual"


def _has(name: str, listed: str) -> bool:
    """A phrase is listed with underscores."""
    joined = f"_{'_'.join(name_words(name))}_"
    return any(f"_{phrase}_" in joined for phrase in listed.split())


def is_grade(name: str) -> bool:
    is_group = _has(name, "pay salary tarif") and _has(name, "group class gruppe")
    return (is_group or _has(name, _GRADE)) and not _has(name, _NOT_A_GRADE) and not meaning(name)


def is_job(name: str) -> bool:
    return _has(name, _JOB) and not _has(name, _NOT_A_JOB) and not meaning(name)


def is_current(name: str) -> bool:
    return "%" not in name and not _has(name, _NOT_CURRENT)


def is_working_time(name: str) -> bool:
    return is_current(name) and not _has(name, _NOT_WORKING_TIME)


def is_persons_name(name: str) -> bool:
    """Not Department name, nor Manager name."""
    own = f"{_NAME} first last full given family employee emp staff worker person preferred legal"
    return _has(name, _NAME) and set(name_words(name)) <= set(own.split())


def is_personal(name: str) -> bool:
    """Of private life, or a likely stand-in for a protected trait."""
    return _has(name, _PERSONAL) or is_persons_name(name)


def is_of_manager(name: str) -> bool:
    return _has(name, "manager supervisor reports boss vorgesetzter") and not is_grade(name)


def follows_pay(name: str, is_number: bool) -> bool:
    if is_number and _has(name, _FROM_PAY):
        return True
    return _has(name, _COST) or (_has(name, "band grade range") and not is_current(name))


def is_group(name: str) -> bool:
    """Whether its numbers would be codes, and not amounts."""
    return is_grade(name) or (_has(name, _GROUP) and not _has(name, f"{_NOT_A_JOB} size in at"))


def is_service(name: str) -> bool:
    return _has(name, _SERVICE)


def is_of_leaving(name: str) -> bool:
    return _has(name, _LEAVING)


def is_of_staying(name: str) -> bool:
    return "_".join(name_words(name)) in _STAYING.split()


def is_usual_factor(name: str) -> bool:
    """Whether it is known to set pay, so that following pay closely is no cause for doubt."""
    is_listed = _has(name, _MERIT) or is_group(name) or is_job(name)
    return is_service(name) or (is_listed and is_current(name))  # Not Market position.


def is_staff_number(name: str) -> bool:
    return _has(name, _ID) and len(name_words(name)) <= 3 and not is_usual_factor(name)


def is_currency(name: str) -> bool:
    return _has(name, _CURRENCY)


def names_a_currency(name: str) -> bool:
    return _has(name, _CURRENCY_CODES) or any(sign in name for sign in "$€£¥")


def is_pay_period(name: str) -> bool:
    return _has(name, "pay salary wage rate comp compensation") and _has(name, _PERIOD)


def is_weekly(name: str) -> bool:
    return _has(name, "week weekly wochenstunden wochenarbeitszeit hebdomadaires semanales")


def is_short_period(name: str) -> bool:
    """Whether it is pay for less than a year, to which a year's bonus cannot be added."""
    return _has(name, _NOT_YEARLY) or any(word.startswith("monats") for word in name_words(name))
