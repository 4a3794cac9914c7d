"""Files that hold a model, or a model for each group."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import msgspec

from leastwise.errors import LeastwiseError, Option, Problem
from leastwise.model.groups import Groups
from leastwise.model.result import Result
from leastwise.output import Input, StrPath, atomic
from leastwise.store import documents, migration, version1
from leastwise.store import version2 as saved
from leastwise.store.guard import disclosure

_GUARDED = Option("reveal", False)
_ADVICE = "Use a file in which Leastwise saved a model."


class _Header(msgspec.Struct):
    """All that every version has."""

    format: str = ""
    version: int = 0


def save(
    fitted: Result | Groups, path: StrPath, inputs: Iterable[Input] = (), reveal: Option = _GUARDED
) -> Problem | None:
    """Returns a note if the file shows small groups. `reveal` is the option as it was given."""
    # A fit does not know its source, so this is what keeps it from replacing its own data.
    target = _path(path)
    is_other = target.suffix.lower() != ".json" and target.is_file() and target.stat().st_size
    if is_other and not _looks_like_json(target):
        raise LeastwiseError(
            f"{path} exists and is not a model, and would be lost. Choose another name."
        )
    note = disclosure(fitted, reveal)
    text = saved.encode(
        documents.of_result(fitted) if isinstance(fitted, Result) else documents.of_groups(fitted)
    )
    with atomic(path, inputs) as scratch:
        scratch.write_bytes(text + b"\n")
    return note


def load(path: StrPath) -> Result:
    if not isinstance(fitted := load_either(path), Result):
        raise LeastwiseError(
            f"{path} holds a fit for each group, and one fit is needed here. Save a model without ",
            Option("by"),
            ", or in Python use lw.load_groups.",
        )
    return fitted


def load_groups(path: StrPath) -> Groups:
    if isinstance(fitted := load_either(path), Result):
        raise LeastwiseError(f"{path} holds a single fit. Open it with lw.load.")
    return fitted


def load_either(path: StrPath) -> Result | Groups:
    try:
        target = _path(path)
        text = target.read_text("utf-8-sig") if _looks_like_json(target) else ""
        header = msgspec.json.decode(text, type=_Header)
    except OSError as error:
        raise LeastwiseError(f"Cannot read {path}: {error.strerror}. {_ADVICE}") from None
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        header = _Header()
    if header.format not in (saved.FORMAT, saved.GROUPS_FORMAT):
        raise LeastwiseError(f"{path} is not a Leastwise model, or is damaged. {_ADVICE}")
    if header.version > saved.VERSION:
        raise LeastwiseError(
            f"{path} is in format version {header.version}, from a newer Leastwise; this one reads "
            f"up to version {saved.VERSION}. Upgrade Leastwise to open it."
        )
    try:
        return _decoded(text, header)
    except (msgspec.MsgspecError, ValueError, LookupError, RecursionError) as error:
        raise LeastwiseError(
            f"{path} is damaged ({str(error)[:200]}). Restore it from a copy, or refit."
        ) from None


def _path(given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise LeastwiseError(
            f'Give the name of a file, such as "model.json", not {type(given).__name__}.'
        )
    return Path(given).expanduser()


def _looks_like_json(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    except PermissionError:
        return False


def _decoded(text: str, header: _Header) -> Result | Groups:
    if header.version not in (1, 2):
        raise ValueError("it has no known version")
    is_old = header.version == 1
    if header.format == saved.FORMAT:
        return documents.to_result(
            migration.model(version1.decode(text))
            if is_old
            else saved.decode(text, saved.SavedModel)
        )
    return documents.to_groups(
        migration.groups(*version1.decode_groups(text))
        if is_old
        else saved.decode(text, saved.SavedGroups)
    )
