"""Which values of a column mean women, and which men."""

from collections.abc import Sequence
from typing import NamedTuple

from leastwise.tables.column import normalised

_WOMEN = (
    "f,w,k,female,females,fem,woman,women,frau,frauen,weiblich,femme,femmes,féminin,feminin,mujer,"
    "mujeres,femenino,mulher,feminino,donna,femmina,femminile,vrouw,vrouwelijk,kobieta,kvinna,"
    "kvinne,kvinde,nainen,ms,mrs,miss,mme,madame,女,女性,여,여성,أنثى,انثى,ж,женский"
)
_MEN = (
    "m,male,males,masc,man,men,mann,männer,männlich,maennlich,herr,homme,hommes,masculin,hombre,"
    "hombres,varón,masculino,homem,uomo,maschio,maschile,mannelijk,mężczyzna,mand,mies,mr,monsieur,"
    "男,男性,남,남성,ذكر,м,мужской"
)
_NEITHER = (
    "x,u,o,nb,non-binary,nonbinary,non binary,other,divers,diverse,unknown,undisclosed,"
    "not disclosed,not stated,not specified,prefer not to say,declined"
)


class Sides(NamedTuple):
    """Labels of women, of men, and those that could be either. Any other label is neither."""

    women: list[str]
    men: list[str]
    unknown: list[str]


def sides(labels: Sequence[str]) -> Sides:
    """By the usual spellings. A letter that differs between languages is left unknown."""
    word = {label: normalised(label).rstrip(".") for label in labels}
    women, men, neither = (set(listed.split(",")) for listed in (_WOMEN, _MEN, _NEITHER))
    present = set(word.values())
    if "h" in present and "f" in present:  # Homme and femme.
        men |= {"h"}
    elif present & {"h", "v"} and not present & women:  # M is mujer beside H, and man beside V.
        men -= {"m"}
    return Sides(
        [label for label in labels if word[label] in women],
        [label for label in labels if word[label] in men],
        [label for label in labels if word[label] not in women | men | neither],
    )


def speaks_of_gender(labels: Sequence[str]) -> bool:
    """Whether the values alone show it. M and W may as well be monthly and weekly."""
    women, men, unknown = sides(labels)
    is_spelt = any(normalised(label) not in ("w", "k") for label in women)
    return is_spelt and bool(men) and len(unknown) < len(women) + len(men)
