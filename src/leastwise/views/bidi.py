"""Right-to-left names in English sentences, where they would reorder the numbers near them."""

import re

RIGHT_TO_LEFT_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# A name: words and digits from its first letter to its last, and a bare number that ends it.
_NAME = re.compile(
    f"{RIGHT_TO_LEFT_LETTER}(?:[ 0-9_-]*{RIGHT_TO_LEFT_LETTER})*(?: [0-9]+(?![0-9%]|[.,][0-9]))?"
)
_TEXT_IN_HTML = re.compile(r"(?<=>)[^<]+")
_LEFT_TO_RIGHT = "\u200e"


def marked(line: str) -> str:
    """For a figure."""
    return _NAME.sub(lambda name: _LEFT_TO_RIGHT + name[0] + _LEFT_TO_RIGHT, line)


def isolated(html: str) -> str:
    """For a page whose values are escaped. Only text in its body is changed."""
    head, tag, body = html.partition("<body>")
    return (
        head + tag + _TEXT_IN_HTML.sub(lambda text: _NAME.sub(r"<bdi>\g<0></bdi>", text[0]), body)
    )
