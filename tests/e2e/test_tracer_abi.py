"""Our declarations of CUPTI and NVTX, against NVIDIA's headers and libraries for CUDA 12 and 13."""

import ctypes
import re
import subprocess

import pytest

from support import cuda, product, vendor

ABI = (product.ROOT / "src/trace/inject/abi.h").read_text()
STRUCTS = re.findall(r"^(struct \w+) \{ /\* (\w+) \*/\n(.*?)^\};", ABI, re.MULTILINE | re.DOTALL)
FUNCTIONS = dict(re.findall(r"X\((cupti\w+), \((.*)\)\)", ABI))
LIBRARY = product.BUILD / "src/trace/inject/libgpuwhy-trace.so"
# The layouts of CUDA 12.0. Each later one is checked too.
OLDEST = {"Kernel": 8, "Memcpy": 5, "MemcpyPtoP": 4, "Memset": 4, "Marker": 2, "Device": 4}
# Their types, as ours spell them.
SPELLINGS = {
    r"CUpti_(CallbackDomain|CallbackId|ActivityThreadIdType|ActivityKind)|CUptiResult": "uint32_t",
    "CUpti_SubscriberHandle|CUcontext": "void*",
    "CUpti_CallbackFunc": "pti_callback*",
    "CUpti_TimestampCallbackFunc": "pti_clock*",
    "CUpti_BuffersCallbackRequestFunc": "pti_buffer_wanted*",
    "CUpti_BuffersCallbackCompleteFunc": "pti_buffer_filled*",
    "CUpti_Activity": "struct pti_record",
}


@pytest.fixture(scope="module", params=cuda.MAJORS)
def toolkit(request):
    return vendor.obtain(lambda: vendor.cuda_toolkit(request.param))


def compiler(toolkit, source, *flags):
    head = '#include <cupti.h>\n#include <nvtx3/nvToolsExt.h>\n#include "trace/inject/abi.h"\n'
    command = ["cc", "-xc", "-", "-I", product.ROOT / "src", "-isystem", toolkit / "include", *flags]
    return subprocess.run(command, input=head + source, capture_output=True, text=True)


def check(toolkit, claims):
    return compiler(toolkit, "".join(f'_Static_assert({c}, "{c}");\n' for c in claims), "-fsyntax-only").stderr


def their_member(name):
    camel = re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)
    return {"struct_size": name, "get_module_function_table": "GetModuleFunctionTable"}.get(name, camel)


def constant_claims(_):
    constants = re.findall(r"\b((?:PTI|TX)_\w+) = \d+, +/\* (\w+) \*/", ABI)
    assert len(constants) == ABI.count(" = ")
    yield from (f"(long){ours} == (long){theirs}" for ours, theirs in constants)


def layout_claims(headers):
    assert len(STRUCTS) == len(re.findall(r"^struct (?:pti|tx)_", ABI, re.MULTILINE))
    for ours, family, body in STRUCTS:
        oldest = OLDEST.get(family.removeprefix("CUpti_Activity"), 0)
        versions = [v for v in re.findall(rf"\}} *{family}(\d*);", headers) if int(v or 0) >= oldest]
        members = re.findall(r"(\w+)(?:\[\w+\])?[,;]", re.sub(r".*\(\*(\w+)\).*", r"\1;", body))
        assert versions, family
        for theirs in (family + version for version in versions):
            for member in (member for member in members if not member.startswith("skip")):
                yield f"offsetof({ours}, {member}) == offsetof({theirs}, {their_member(member)})"
                yield f"sizeof((({ours} *)0)->{member}) == sizeof((({theirs} *)0)->{their_member(member)})"


def parameters(text):
    """Their list of parameters, without the names and in our types."""
    types = ", ".join(re.sub(r"(?<=[\s*])\w+\s*$", "", parameter.strip()) for parameter in text.split(","))
    for theirs, ours in SPELLINGS.items():
        types = re.sub(rf"\b({theirs})\b", ours, types)
    return " ".join(types.split())


def signature_claims(headers):
    for name, ours in FUNCTIONS.items():
        (theirs,) = set(re.findall(rf"CUptiResult\s+{name}\s*\((.*?)\);", headers, re.DOTALL))
        yield f"__builtin_types_compatible_p(void({ours}), void({parameters(theirs)}))"
    for name, ours in ((name, ours[:-1]) for name, ours in SPELLINGS.items() if name.endswith("Func")):
        result, theirs = re.search(rf"typedef (\w+) \(\s*\*{name}\)\s*\((.*?)\);", headers, re.DOTALL).groups()
        yield f"__builtin_types_compatible_p({ours}, {result}({parameters(theirs)}))"


@pytest.mark.parametrize("kind", [constant_claims, layout_claims, signature_claims])
def test_declarations_match_nvidias_headers(toolkit, kind):
    claims = list(kind(compiler(toolkit, "", "-E", "-P").stdout))
    assert len(claims) > 15
    assert check(toolkit, claims) == ""


def test_a_wrong_declaration_would_be_caught(toolkit):
    assert "static assertion failed" in check(toolkit, ["PTI_KERNEL == (int)CUPTI_ACTIVITY_KIND_KERNEL"])


def test_the_real_library_has_each_symbol(toolkit):
    library = ctypes.CDLL(str(toolkit / "lib/libcupti.so"))
    assert [name for name in (*FUNCTIONS, "InitializeInjectionNvtx2") if not hasattr(library, name)] == []


def test_the_real_library_names_calls_as_the_scripted_one_does():
    library = ctypes.CDLL(str(vendor.obtain(lambda: vendor.cuda_toolkit(12)) / "lib/libcupti.so"))
    launches = {name: found for name, found in cuda.call_ids(12).items() if "LaunchKernel" in name}
    name = ctypes.c_char_p()
    assert launches
    for expected, (driver, number) in launches.items():
        assert library.cuptiGetCallbackName(2 - driver, number, ctypes.byref(name)) == 0
        assert name.value.decode() == expected


def has_driver():
    return (
        subprocess.run(
            ["/usr/bin/python3", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"], capture_output=True
        ).returncode
        == 0
    )


def test_the_real_library_is_not_called_without_a_driver(toolkit, tmp_path):
    """CUPTI 13.2 crashes in any call when there is none."""
    if has_driver():
        pytest.skip("this machine has NVIDIA's driver")
    start = "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection()"
    env = {"GPUWHY_CUPTI": str(toolkit / "lib/libcupti.so")}
    status, (process,) = cuda.capture(tmp_path / "trace.json", ["/usr/bin/python3", "-c", start], env)
    assert (status, process["problem"]) == (0, "CUPTI needs NVIDIA's driver, and libcuda.so.1 cannot be loaded")


@pytest.mark.parametrize("major, words", [(12, "CUPTI_ERROR_"), (13, "for CUDA 13, but the driver is for CUDA 12")])
def test_the_real_library_cannot_use_the_scripted_driver_and_the_job_goes_on(tmp_path, major, words):
    job = cuda.Job(tmp_path)
    p = job.process()
    with p.range("step"):
        p.kernel("work", 1)
    env = {"GPUWHY_CUPTI": str(vendor.obtain(lambda: vendor.cuda_toolkit(major)) / "lib/libcupti.so")}
    status, (process,) = cuda.capture(tmp_path / "trace.json", job.command(), env)
    assert (status, process["count"]) == (0, 0)
    assert words in process["problem"]


def test_our_library_exports_only_its_entry_points_and_needs_only_libc():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    assert symbols.split() == ["InitializeInjection", "InitializeInjectionNvtx2"]
    needed = re.findall(r"NEEDED +lib(\w+)", subprocess.check_output(["objdump", "-p", LIBRARY], text=True))
    assert set(needed) <= {"c", "dl", "pthread"}
