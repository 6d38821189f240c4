"""Our declarations of NVML, against NVIDIA's own header and library."""

import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import product, vendor

SOURCE = product.ROOT / "src/sources/nvml"
ABI = (SOURCE / "abi.h").read_text()
FUNCTIONS = dict(re.findall(r"^FUNCTION\((\w+), (.*)\)$", (SOURCE / "functions.def").read_text(), re.MULTILINE))
STRUCTS = re.findall(r"^((?:struct|union) nv_\w+) \{ /\* (\w+) \*/\n(.*?)^\};", ABI, re.MULTILINE | re.DOTALL)
TWINS = {ours: theirs for ours, theirs, _ in STRUCTS}
TWINS.update({"struct nv_device *": "nvmlDevice_t ", "struct nv_gpm_sample *": "nvmlGpmSample_t "})

# Newer than the driver in Debian 12.
AFTER_535 = {"nvmlDeviceGetTemperatureV", "nvmlDeviceGetMarginTemperature", "nvmlDeviceGetGpuFabricInfoV"}


def camel(name):
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def constant_claims():
    yield from (f"(long)NV_{name} == (long)NVML_{name}" for name in re.findall(r"\bNV_(\w+) = ", ABI))
    yield from (f"{ours} == {theirs}" for ours, theirs in re.findall(r"#define (\w+_VERSION) .*/\* (\w+) \*/", ABI))


def layout_claims():
    for ours, theirs, body in STRUCTS:
        # The request's array is longer than theirs on purpose.
        relation = ">=" if theirs == "nvmlGpmMetricsGet_t" else "=="
        yield f"sizeof({ours}) {relation} sizeof({theirs})"
        for member in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            yield f"offsetof({ours}, {member}) == offsetof({theirs}, {camel(member)})"
            yield f"sizeof((({ours} *)0)->{member}) {relation} sizeof((({theirs} *)0)->{camel(member)})"


def signature_claims():
    for symbol, parameters in FUNCTIONS.items():
        theirs = re.sub(r"struct nv_(?:device|gpm_sample) \*|struct nv_\w+", lambda ours: TWINS[ours[0]], parameters)
        # This call takes any version of its struct, and the header names the newest.
        theirs = theirs.replace("nvmlGpuFabricInfo_v2_t", "nvmlGpuFabricInfoV_t")
        yield f"__builtin_types_compatible_p(__typeof__({symbol}), nv_result({theirs}))"


def compile_claims(claims, header):
    lines = ["#define NVML_NO_UNVERSIONED_FUNC_DEFS", "#include <stddef.h>", f'#include "{header}"', '#include "abi.h"']
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims]
    command = ["cc", "-fsyntax-only", "-w", f"-I{SOURCE}", "-xc", "-"]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)


@pytest.fixture(scope="module")
def header():
    return vendor.obtain(vendor.nvml_header)


@pytest.fixture(scope="module")
def library():
    return vendor.obtain(vendor.nvml_library)


@pytest.mark.parametrize("claims", [constant_claims, layout_claims, signature_claims])
def test_declarations_match_nvidias_header(header, claims):
    assert len(list(claims())) > 50
    result = compile_claims(claims(), header)
    assert result.returncode == 0, result.stderr


def test_a_wrong_declaration_would_be_caught(header):
    assert "static assertion failed" in compile_claims(["NV_CLOCK_MEM == (int)NVML_CLOCK_SM"], header).stderr


def test_every_type_has_a_twin():
    assert len(re.findall(r"^(?:struct|union) \w+ \{", ABI, re.MULTILINE)) == len(STRUCTS)


def test_symbols_resolve_in_nvidias_library(library):
    loaded = ctypes.CDLL(str(library))
    assert {symbol for symbol in FUNCTIONS if not hasattr(loaded, symbol)} <= AFTER_535


def test_symbols_are_exported_by_a_current_driver():
    listing = product.SHARED / "samples/imports/exporter/nvml-symbols-610.txt"
    if not listing.exists():
        pytest.skip(f"{listing} is not there")
    assert set(FUNCTIONS) <= set(listing.read_text().split())


def test_nvidias_library_without_its_kernel_driver_is_explained(library, tmp_path):
    if Path("/sys/module/nvidia").exists():
        pytest.skip("this machine has NVIDIA's kernel driver")
    # As root, the library would make /dev/nvidiactl and try to load the module.
    dropped = "-mknod,-sys_module"
    harmless = ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"] if os.geteuid() == 0 else []
    command = [*harmless, product.GPUWHY, "--json", "--sysroot", tmp_path]
    env = product.environment({"LD_LIBRARY_PATH": str(library.parent)})
    report = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, timeout=60).stdout)
    (status,) = [source for source in report["sources"] if source["name"] == "nvml"]
    assert "kernel driver is not loaded" in status["detail"]
    assert report["gpus"] == []
