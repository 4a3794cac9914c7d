"""The text of a formula or a condition to a syntax tree, with errors that point at the token."""

from functools import cache, lru_cache
from typing import Literal

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from leastwise.design.limits import MOST_FORMULA_CHARACTERS, MOST_NESTING
from leastwise.errors import LeastwiseError

Node = Tree[Token] | Token
Start = Literal["formula", "condition"]

# A named argument, such as df=4, is parsed as a comparison.
_GRAMMAR = r"""
formula: (word | call) "~" terms ("|" terms)?
terms: SIGN? crossed (SIGN crossed)*
?crossed: joint (TIMES joint)*
?joint: raised (":" raised)*
?raised: unit (POWER WORD)?
?unit: word | NOT | call | "(" terms ")"

condition: either
call: WORD "(" items? ")"
items: either ("," either)* ","?
?either: both (_or both)*
?both: negation (_and negation)*
?negation: comparison | _not negation -> negated
?comparison: sum (RELATION sum)* | sum NOT? IN sum -> among
?sum: product (SIGN product)*
?product: signed (TIMES signed)*
?signed: power | SIGN signed
?power: operand (POWER signed)?
?operand: word | call | STRING | "(" items ")" -> group | "[" items "]" -> list
?word: WORD | QUOTED | AND | OR | IN
!_or: OR | "|" | "||"
!_and: AND | "&" | "&&"
!_not: NOT | "!" | "~"

AND: "and"i
OR: "or"i
NOT: "not"i
IN.1: /(in|%in%)(?=[\s\[(])/i
SIGN: "+" | "-"
TIMES: "*" | "/"
POWER.2: "**" | "^"
RELATION.2: /[=!<>]=|<>|[=<>]/
WORD: /[0-9]+\.?[0-9]*[eE][+-][0-9]+|(splines::)?[^\s~+\-*\/:^(),=`"'|&<>!;\[\]{}\\]+/
QUOTED: /`([^`]|``)+`/
STRING: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""
_SHOWN = 60
_BACKTICKS = "A name with spaces or symbols goes in backticks, as in `Base Salary`."
_ADVICE: dict[Start, dict[str, str]] = {
    "formula": {
        "TIMES": "For a ratio or a product write I(a / b) or I(a * b).",
        "RELATION": "For a comparison write I(x > 5).",
        "STRING": "Names go in backticks, not quotes, as in `Base Salary`.",
        "VBAR": "One bar, at the end, absorbs effects: y ~ x | firm. There are no random effects.",
        "WORD": f"Join predictors with +. {_BACKTICKS}",
    },
    "condition": {"WORD": f"Text goes in quotes, and conditions are joined by and. {_BACKTICKS}"},
}


@cache
def _parser(start: Start) -> Lark:
    return Lark(_GRAMMAR, start=start, parser="lalr", lexer="basic")


def mistake(formula: str, position: int | None, length: int, message: str) -> LeastwiseError:
    """An error that shows the formula with a mark under the place at fault."""
    position = len(formula) if position is None else position
    start = max(0, position - _SHOWN)
    line = "".join(c if c.isprintable() else " " for c in formula[start : position + _SHOWN])
    mark = " " * (position - start) + "^" * min(max(length, 1), _SHOWN)
    return LeastwiseError(f"{message}\n    {line}\n    {mark}")


@lru_cache(maxsize=64)
def parse(text: str, start: Start = "formula") -> Tree[Token]:
    if len(text) > MOST_FORMULA_CHARACTERS:
        advice = "Use . for all other columns, or give a list of predictors."
        raise LeastwiseError(
            f"The {start} is longer than {MOST_FORMULA_CHARACTERS:,} characters. "
            + (advice if start == "formula" else "Mark the rows in a column of the data.")
        )
    if start == "formula" and "~" not in text:
        raise LeastwiseError(
            'A formula needs a ~ between the target and the predictors, as in "Salary ~ Years".'
        )
    try:
        tree = _parser(start).parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(text, start, error) from None
    level = [tree]
    for _ in range(MOST_NESTING):
        level = [child for node in level for child in _inside(node) if isinstance(child, Tree)]
    if level:
        raise LeastwiseError(
            f"The {start} is nested more than {MOST_NESTING} deep. "
            "Compute the inner parts as columns of the data."
        )
    return tree


def _inside(node: Tree[Token]) -> list[Node]:
    return items(node) if node.data in ("call", "group", "list") else node.children


def items(node: Tree[Token]) -> list[Node]:
    """A call's arguments, or what is between parentheses or brackets."""
    last = node.children[-1]
    return last.children if isinstance(last, Tree) else []


def function_of(node: Node) -> str | None:
    """The name of the function that a node calls, without its library's."""
    if not (isinstance(node, Tree) and node.data == "call"):
        return None
    name = str(node.children[0])
    for library in ("np.", "numpy.", "math.", "splines::"):
        name = name.removeprefix(library)
    return name


def is_bare(node: Node) -> bool:
    """Whether a node is one word, with no quotes or backticks."""
    return isinstance(node, Token) and node.type not in ("QUOTED", "STRING")


def unquoted(token: Token) -> str:
    if token.type == "QUOTED":
        return token[1:-1].replace("``", "`")
    return token[1:-1] if token.type == "STRING" else str(token)


def _syntax_error(text: str, start: Start, error: UnexpectedInput) -> LeastwiseError:
    token = getattr(error, "token", None)
    if isinstance(error, UnexpectedCharacters):
        unclosed = error.char in "`\"'"
        problem = "is never closed." if unclosed else f"has no meaning in a {start}. {_BACKTICKS}"
        return mistake(text, error.pos_in_stream, 1, f"This {error.char} {problem}")
    if token is None or token.type == "$END":
        return mistake(text, None, 1, f"The {start} ends too soon: a name or ) is missing.")
    advice = _ADVICE[start].get(token.type, _BACKTICKS)
    message = f"The {start} cannot have {token[:_SHOWN]} here. {advice}"
    return mistake(text, token.start_pos, len(token), message)
