"""Files that hold a model, or a model for each group."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import msgspec

from leastwise.errors import LeastwiseError, Problem
from leastwise.model import saved_format as saved
from leastwise.model.fit import Fit
from leastwise.model.group_fits import GroupFits
from leastwise.model.saving import decode, discreet, encode
from leastwise.output import StrPath, atomic

_ADVICE = "Use a file written by --save or fit.save."


def save(fitted: Fit | GroupFits, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    # A Fit does not know its source, so this is what keeps it from replacing its own data.
    target = _path(path)
    is_other = target.suffix.lower() != ".json" and target.is_file() and target.stat().st_size
    if is_other and not _looks_like_json(target):
        raise LeastwiseError(
            f"{path} exists and is not a model, and would be lost. Choose another name."
        )
    text = encode(fitted) if isinstance(fitted, Fit) else _encode_groups(fitted)
    with atomic(path, inputs) as scratch:
        scratch.write_bytes(text + b"\n")


def load(path: StrPath) -> Fit:
    """Open a model that `Fit.save` wrote. Nothing in the file is run as code."""
    if not isinstance(fitted := load_either(path), Fit):
        raise LeastwiseError(
            f"{path} holds a fit for each group, and one fit is needed here. "
            "Save a model without --by, or in Python use lw.load_groups."
        )
    return fitted


def load_groups(path: StrPath) -> GroupFits:
    """Open the models that `fit_by(...).save` wrote."""
    if isinstance(fitted := load_either(path), Fit):
        raise LeastwiseError(f"{path} holds a single fit. Open it with lw.load.")
    return fitted


def load_either(path: StrPath) -> Fit | GroupFits:
    try:
        target = _path(path)
        text = target.read_text("utf-8-sig") if _looks_like_json(target) else ""
        header = msgspec.json.decode(text, type=saved.Header)
    except OSError as error:
        raise LeastwiseError(f"Cannot read {path}: {error.strerror}. {_ADVICE}") from None
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        header = saved.Header("", 0)
    if header.format not in (saved.FORMAT, saved.GROUPS_FORMAT):
        raise LeastwiseError(f"{path} is not a Leastwise model, or is damaged. {_ADVICE}")
    if header.version > saved.VERSION:
        raise LeastwiseError(
            f"{path} is in format version {header.version}, from a newer Leastwise; this one reads "
            f"up to version {saved.VERSION}. Upgrade Leastwise to open it."
        )
    try:
        return decode(text) if header.format == saved.FORMAT else _decode_groups(text)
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


def _encode_groups(fits: GroupFits) -> bytes:
    if not fits:
        raise LeastwiseError("No group could be fitted, so there is nothing to save.")
    document = saved.SavedGroups(
        format=saved.GROUPS_FORMAT,
        version=saved.VERSION,
        checksum=0,
        by=fits.column,
        labels=list(fits),
        failures=fits.failures,
        notes=list(map(discreet, fits.notes)),
        models=[msgspec.Raw(encode(fit)) for fit in fits.values()],
    )
    document.checksum = _groups_checksum(document)
    return msgspec.json.encode(document)


def _decode_groups(text: str) -> GroupFits:
    document = msgspec.json.decode(text, type=saved.SavedGroups)
    if (document.version, document.checksum) != (saved.VERSION, _groups_checksum(document)):
        raise ValueError("it has changed since it was saved")
    models = list(map(decode, document.models))
    design, options = models[0].design, models[0].provenance.cell_options
    fits = GroupFits(
        document.by,
        design,
        options,
        [Problem(n.code, n.message) for n in document.notes],
        document.failures,
    )
    for label, fit in zip(document.labels, models, strict=True):
        fits.put(label, fit)
    return fits


def _groups_checksum(document: saved.SavedGroups) -> int:
    """Each model has its own; this one ties the labels to them."""
    sums = [msgspec.json.decode(one, type=saved.Checksum).checksum for one in document.models]
    return zlib.crc32(json.dumps([document.by.name, document.labels, sums]).encode())
