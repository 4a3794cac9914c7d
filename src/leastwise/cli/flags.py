"""How an option is spelt on the command line."""

import re

from leastwise.errors import Option

_SHORT = {"formula": "-f", "target": "-y", "features": "-x"}
_BARE = re.compile(r"\w[\w.-]*")


def flag(name: str) -> str:
    return "--predictor" if name == "features" else f"--{name.replace('_', '-')}"


def flags(name: str) -> list[str]:
    return [flag(name), *filter(None, [_SHORT.get(name)])]


def as_flag(option: Option) -> str:
    """Ready to be pasted: `--se HC3`, `--missing "about 70k"`, `--missing=-200`, `-y`."""
    name, value = _SHORT.get(option.name, flag(option.name)), option.value
    if value is None or isinstance(value, bool):
        return flag(f"no_{option.name}") if value is False else name
    values = value if isinstance(value, tuple) else [str(value)]
    return " ".join(name + ("=" if v.startswith("-") else " ") + _quoted(v) for v in values)


def _quoted(value: str) -> str:
    if _BARE.fullmatch(value.removeprefix("-")):
        return value
    if not set(value) & set('"$`\\!'):
        return f'"{value}"'
    import shlex

    return shlex.quote(value)
