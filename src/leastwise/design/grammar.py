"""Formula text to a syntax tree, with errors that point at the token."""

from functools import cache, lru_cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from leastwise.design.limits import MOST_FORMULA_CHARACTERS, MOST_NESTING
from leastwise.errors import LeastwiseError

_GRAMMAR = r"""
formula: (word | call) "~" terms
terms: SIGN? crossed (SIGN crossed)*
?crossed: joint ("*" joint)*
?joint: raised (":" raised)*
?raised: unit (POWER WORD)?
?unit: word | call | "(" terms ")"

call: WORD "(" argument ("," argument)* ")"
?argument: sum | WORD "=" sum -> keyword
?sum: product (SIGN product)*
?product: signed (times signed)*
!?times: "*" | "/"
?signed: power | SIGN signed
?power: operand (POWER signed)?
?operand: word | call | STRING | "(" sum ")"
?word: WORD | QUOTED

SIGN: "+" | "-"
POWER.2: "**" | "^"
WORD: /[0-9]+\.?[0-9]*[eE][+-][0-9]+|[^\s~+\-*\/:^(),=`"'|&<>!;\[\]{}\\]+/
QUOTED: /`([^`]|``)+`/
STRING: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""
_SHOWN = 60


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic")


def mistake(formula: str, position: int | None, length: int, message: str) -> LeastwiseError:
    """An error that shows the formula with a mark under the place at fault."""
    position = len(formula) if position is None else position
    start = max(0, position - _SHOWN)
    line = "".join(c if c.isprintable() else " " for c in formula[start : position + _SHOWN])
    mark = " " * (position - start) + "^" * min(max(length, 1), _SHOWN)
    return LeastwiseError(f"{message}\n    {line}\n    {mark}")


@lru_cache(maxsize=64)
def parse(formula: str) -> Tree[Token]:
    if len(formula) > MOST_FORMULA_CHARACTERS:
        raise LeastwiseError(
            f"The formula is longer than {MOST_FORMULA_CHARACTERS:,} characters. "
            "Use . for all other columns, or give a list of predictors."
        )
    if "~" not in formula:
        raise LeastwiseError(
            'A formula needs a ~ between the target and the predictors, as in "Salary ~ Years".'
        )
    try:
        tree = _parser().parse(formula)
    except UnexpectedInput as error:
        raise _syntax_error(formula, error) from None
    level = [tree]
    for _ in range(MOST_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise LeastwiseError(
            f"The formula is nested more than {MOST_NESTING} deep. "
            "Compute the inner parts as columns of the data."
        )
    return tree


def _syntax_error(formula: str, error: UnexpectedInput) -> LeastwiseError:
    backticks = "A name with spaces or symbols goes in backticks, as in `Base Salary`."
    token = getattr(error, "token", None)
    if isinstance(error, UnexpectedCharacters):
        unclosed = error.char in "`\"'"
        problem = "is never closed." if unclosed else f"has no meaning in a formula. {backticks}"
        return mistake(formula, error.pos_in_stream, 1, f"This {error.char} {problem}")
    if token is None or token.type == "$END":
        return mistake(formula, None, 1, "The formula ends too soon: a name or ) is missing.")
    advice = {
        "SLASH": "For a ratio write I(a / b).",
        "STRING": "Names go in backticks, not quotes, as in `Base Salary`.",
        "WORD": f"Join predictors with +. {backticks}",
    }.get(token.type, backticks)
    message = f"The formula cannot have {token[:_SHOWN]} here. {advice}"
    return mistake(formula, token.start_pos, len(token), message)
