"""This processor, as LLVM sees it, and object code loaded into this process."""

import os
from contextlib import suppress
from typing import Any

import llvmlite
import llvmlite.binding as llvm

ENTRY = "leastwise_kernel"


def _processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's settings override them, as they do its own."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name != "generic":
        with suppress(RuntimeError):  # Not every system can list them.
            features = llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), features or ""


NAME, FEATURES = _processor()
#: Whether a fused multiply-add is one instruction, and not a slow call.
FUSES = "+fma" in FEATURES or not llvm.get_process_triple().startswith("x86")
_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK")
#: Object code is reused only where all of this is the same.
IDENTITY = f"{llvm.get_process_triple()} {NAME} {FEATURES} {llvmlite.__version__} {_CHECKED}"

# An engine owns the memory of the code that it loaded.
_engines: list[Any] = []


def target() -> Any:
    """A code generator with the settings that Numba gives its own."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    family = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = {"x86": "static", "ppc": "pic"}.get(family.name[:3], "default")
    return family.create_target_machine(NAME, FEATURES, opt=3, reloc=relocation, jit=True)


def load(code: bytes) -> int:
    """The address of the entry point of some object code."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(ENTRY))
