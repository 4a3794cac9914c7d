"""The command and the Python that repeat what a screen shows."""

import json
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from leastwise.errors import Option, as_keyword

Speller = Callable[[Option], str]


def repeated(verb: str, file: str, given: Mapping[str, Any], as_flag: Speller) -> dict[str, str]:
    """By language. `verb` is both a command and a function."""
    options = [Option(name, value) for name, value in given.items()]
    path = shlex.quote("./" * file.startswith("-") + file)
    arguments = [json.dumps(file, ensure_ascii=False), *map(as_keyword, options)]
    listed = "".join(f"    {each},\n" for each in arguments)
    return {
        "Command line": " ".join(["leastwise", verb, path, *map(as_flag, options)]),
        "Python": f"import leastwise as lw\n\n{verb} = lw.{verb}(\n{listed})\nprint({verb})",
    }
