"""The xla transport, on XLA's real CPU plugin and on small plugins that are made here."""

import re
import subprocess

import pytest
from harness import ROOT, STANDIN, XLA_WHEEL, nccl, needs_nccl, needs_xla

IN_WHEEL = "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
PLUGIN = XLA_WHEEL / IN_WHEEL
NATIVE = "all_reduce,all_gather,reduce_scatter,all_to_all,permute"
DTYPES = "f32 f64 f16 bf16 e4m3 e5m2 i8 i16 i32 i64 u8 u16 u32 u64".split()
# One program has them all, and compiling is what these tests spend their time on.
EVERY_DTYPE = "--tensors " + ",".join(f"84:{dtype}" for dtype in DTYPES)
COPIES = "guards cannot show"

# It passes the real plugin off as an accelerator's, and may make one of its functions misbehave.
WRAPPER = """
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "pjrt_c_api.h"

static PJRT_Api real, api;
static int is(const char* fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }

static PJRT_Error* compile(PJRT_Client_Compile_Args* args) {
  const int is_a_case = memmem(args->program->code, args->program->code_size, "xf32", 4) != NULL;
  if (is_a_case && is("slow-compile")) sleep(3);
  if (is_a_case && is("abort")) abort();
  return real.PJRT_Client_Compile(args);
}

static PJRT_Error* upload(PJRT_Client_BufferFromHostBuffer_Args* args) {
  if (is("slow-copies") && args->type == PJRT_Buffer_Type_F32) sleep(1);
  return real.PJRT_Client_BufferFromHostBuffer(args);
}

static PJRT_Error* download(PJRT_Buffer_ToHostBuffer_Args* args) {
  if (is("slow-copies")) sleep(1);
  return real.PJRT_Buffer_ToHostBuffer(args);
}

static PJRT_Error* execute(PJRT_LoadedExecutable_Execute_Args* args) {
  static _Atomic int calls;
  if (is("absent") && args->num_args == 2 && ++calls == 6) pause();
  if (is("changed-input") && args->num_args == 2) {
    PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args input = {sizeof input};
    input.buffer = args->argument_lists[0][0];
    real.PJRT_Buffer_OpaqueDeviceMemoryDataPointer(&input);
    *(char*)input.device_memory_ptr ^= 1;
  }
  return real.PJRT_LoadedExecutable_Execute(args);
}

const PJRT_Api* GetPjrtApi(void) {
  api = real = *((const PJRT_Api* (*)(void))dlsym(dlopen(REAL, RTLD_NOW), "GetPjrtApi"))();
  api.PJRT_Client_Compile = compile;
  api.PJRT_Client_BufferFromHostBuffer = upload;
  api.PJRT_Buffer_ToHostBuffer = download;
  api.PJRT_LoadedExecutable_Execute = execute;
  if (is("major")) api.pjrt_api_version.major_version = 1;
  if (is("short")) api.struct_size = 200;
  return &api;
}
"""


def compile_library(file, source, *flags):
    command = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *flags, "-xc", "-", "-o", file, "-ldl"]
    subprocess.run(command, input=source, text=True, check=True)
    return file


@pytest.fixture(scope="module")
def accelerator(tmp_path_factory):
    file = tmp_path_factory.mktemp("plugin") / "made_up_gpu.so"
    return compile_library(file, WRAPPER, f"-I{PLUGIN.parent}/include", f'-DREAL="{PLUGIN}"')


def passed(run):
    assert {result["status"] for result in run.expect(0).results} == {"pass"}
    return run


def warns_of_copies(run):
    in_report = any(COPIES in warning for warning in run.report["warnings"])
    assert in_report == (COPIES in " ".join(run.out.replace("#", "").split()))
    return in_report


@needs_xla
def test_our_declarations_match_the_real_header():
    ours = (ROOT / "transports/xla/c_api.h").read_text()
    claims = ["xla::kMajorVersion == PJRT_API_MAJOR"]
    for name, body in re.findall(r"struct (PJRT_\w+) \{\n(.*?)\n\};", ours, re.S):
        size = "offsetof(PJRT_Api, PJRT_Error_Destroy)" if name == "PJRT_Api" else f"sizeof({name})"
        claims.append(f"sizeof(xla::{name}) == {size}")
        for field in set(re.findall(r"(\w+) = ", body)) - {"header", "kEntry"}:
            claims.append(f"offsetof(xla::{name}, {field}) == offsetof({name}, {field})")
            claims.append(f"sizeof(xla::{name}::{field}) == sizeof({name}::{field})")
        if name.endswith("_Args"):
            place = f"sizeof(xla::PJRT_Api) + xla::{name}::kEntry.index * sizeof(void*)"
            claims.append(f"{place} == offsetof(PJRT_Api, {name.removesuffix('_Args')})")
    prefixes = {
        "BufferType": "PJRT_Buffer_Type_",
        "HostBufferSemantics": "PJRT_HostBufferSemantics_k",
        "NamedValueType": "PJRT_NamedValue_k",
    }
    for name, body in re.findall(r"enum class (\w+) : int \{(.*?)\}", ours, re.S):
        for value in re.findall(r"k(\w+) =", body):
            claims.append(f"int(xla::{name}::k{value}) == {prefixes[name]}{value}")
    assert len(claims) > 150
    source = '#include "pjrt_c_api.h"\n#include "transports/xla/c_api.h"\n'
    source += "namespace xla = collbench::xla;\n"
    source += "".join(f"static_assert({claim});\n" for claim in claims)
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}", f"-I{PLUGIN.parent}/include"]
    subprocess.run([*command, "-xc++", "-"], input=source, text=True, check=True)


@needs_xla
@pytest.mark.parametrize(
    "ranks,line",
    [
        (1, f"{NATIVE},barrier --counts 84"),
        (2, "all_reduce,reduce,broadcast,all_to_all,permute --counts 84 --placement in"),
        (3, f"all_reduce -o all {EVERY_DTYPE}"),
        (4, f"all_gather,permute {EVERY_DTYPE} --in-flight 2"),
        (7, f"{NATIVE} --counts 7,28000 --in-flight 40"),
        (3, "all_reduce,scatter,gather --counts 84 -r 2 --aggregate 3"),
    ],
)
def test_xla_writes_our_own_memory(collbench, ranks, line):
    assert not warns_of_copies(passed(collbench(f"{line} -n 3 -w 0", "xla", ranks)))


@needs_xla
def test_what_xla_lacks_is_composed_or_skipped(collbench):
    run = collbench("all --counts 6 -o sum,avg -n 1", "xla").expect(0)
    for result in run.results:
        name = result["collective"]
        is_own = name.removeprefix("collective_") in NATIVE.split(",") and result["op"] != "avg"
        assert (result["status"] == "skipped") == name.endswith("_v")
        assert (result["own_work"] is None) == (is_own or name.endswith("_v")), name
    assert run.report["transport"]["version"] == "PJRT 0.81 on cpu"


@needs_xla
def test_a_reshard_of_several_steps_says_what_its_time_includes(collbench):
    line = "reshard --mesh x=2,y=2 --global-shape 8x8 -n 2"
    one_call = passed(collbench(f"{line} --from x,_ --to _,x", "xla", 4))
    assert one_call.results[0]["own_work"] is None
    several = passed(collbench(f"{line} --from y+x,_ --to x,y", "xla", 4))
    assert "each step's buffers" in several.results[0]["own_work"]


@needs_xla
def test_misaligned_buffers_are_copied(collbench):
    run = passed(collbench("all_reduce,gather --counts 70001 --offset 0,1 -n 3", "xla"))
    assert warns_of_copies(run)
    assert "/offset=1;" in run.report["warnings"][-1]


@needs_xla
class TestAsAnAccelerator:
    @pytest.fixture
    def run(self, collbench, accelerator):
        def with_fault(line, fault="", ranks=2):
            return collbench(f"{line} --pjrt-plugin {accelerator}", "xla", ranks, {"FAULT": fault})

        return with_fault

    def test_all_buffers_are_copied(self, run):
        line = f"{NATIVE},reduce,barrier --counts 6000 --groups '3,0,1' -n 40"
        assert warns_of_copies(passed(run(line, ranks=4)))

    def test_every_drill_is_caught(self, run):
        passed(run("selftest"))

    def test_a_change_to_the_copy_of_an_input_is_seen(self, run):
        # Rank 2 sends to nobody, so no output shows it.
        errors = run("permute --pairs 0:1 --counts 9 -n 2", "changed-input", 3).expect(3).errors
        assert (2, "input_changed") in {(error["rank"], error["kind"]) for error in errors}

    def test_copies_are_not_timed(self, run):
        line = "all_reduce --counts 9 --placement in -n 1 -w 0 --check none"
        assert run(line, "slow-copies").results[0]["time_us"]["median"] < 1e6

    @pytest.mark.parametrize("operands", ["--counts 9", "--tensors 9,5"])
    def test_compiling_has_the_deadline_of_a_start(self, run, operands):
        line = f"all_reduce {operands} -n 1 -w 0 --timeout 2s"
        assert passed(run(line, "slow-compile")).results[0]["time_us"]["median"] < 3e6

    def test_a_compiler_that_is_too_slow_is_no_rank_s_fault(self, run):
        report = run("all_reduce --counts 9 --init-timeout 1s", "slow-compile").expect(1).report
        assert "--init-timeout" in report["summary"]
        assert report["suspects"] == []

    def test_a_rank_that_stays_away_is_a_timeout(self, run):
        report = run("all_reduce --counts 9 --timeout 2s", "absent").expect(4).report
        assert report["verdict"] == "timeout"

    @pytest.mark.parametrize(
        "fault,ranks,cause",
        [
            ("major", 2, "has PJRT 1.81, but collbench needs major version 0"),
            ("short", 2, "too old"),
            ("", 5, "has 4 devices, which is too few for 5 ranks"),
            ("abort", 2, "a library called exit()"),
        ],
    )
    def test_an_error_names_its_cause(self, run, fault, ranks, cause):
        report = run("all_reduce --counts 9", fault, ranks).expect(1).report
        assert report["verdict"] == "error"
        assert cause in report["summary"]

    @needs_nccl
    def test_gpu_check_has_a_step_for_it(self, collbench, accelerator):
        command = [ROOT / "scripts/gpu-check", "--rehearse", STANDIN, "--nccl-lib", nccl("new")]
        command += ["--pjrt-plugin", accelerator, "--only", "xla"]
        env = {"PATH": "/usr/bin:/bin", "OUT": collbench.folder, "STANDIN_GPUS": "2"}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert re.findall(r"^(xla\S*) +ok", done.stdout, re.M) == ["xla", "xla-selftest"]


@needs_xla
def test_the_deadline_of_xla_is_lifted_beside_the_flags_of_the_user(collbench):
    line = "all_reduce --counts 9 -n 1"
    flags = {"XLA_FLAGS": "--xla_cpu_enable_fast_math=false"}
    settings = passed(collbench(line, "xla", env=flags)).report["environment"]["settings"]
    assert re.fullmatch(
        r"\S+fast_math=false .*terminate_timeout_seconds=\d{10}", settings["XLA_FLAGS"]
    )


@needs_xla
def test_an_unknown_flag_leaves_no_older_pass(collbench):
    passed(collbench("barrier -n 1", "xla"))
    run = collbench.finish(collbench.start("barrier -n 1", "xla", env={"XLA_FLAGS": "--no_such"}))
    assert run.expect(1).report["verdict"] == "incomplete"
    assert "--no_such" in run.err


@needs_xla
@pytest.mark.parametrize(
    "inside", ["lib/xla_cpu_pjrt.so", f"lib/python3.12/site-packages/{IN_WHEEL}"]
)
def test_the_plugin_is_found_in_a_prefix_or_an_environment(collbench, inside):
    file = collbench.folder / "my [env]" / inside
    file.parent.mkdir(parents=True)
    file.symlink_to(PLUGIN)
    (collbench.folder / "my [env]/lib64").symlink_to("lib")
    run = passed(collbench("barrier -n 1 --pjrt-plugin 'my [env]'", None))
    assert run.report["transport"]["library"] == f"my [env]/{inside}"


def test_what_is_no_plugin_is_an_error(collbench):
    for name in ("both/xla_cpu_pjrt.so", "both/xla_cuda_plugin.so", "empty/text"):
        (collbench.folder / name).parent.mkdir(exist_ok=True)
        (collbench.folder / name).write_text("text\n" * 99)
    causes = {
        "none.so": "cannot load the PJRT plugin: none.so",
        "empty/text": "invalid ELF header",
        "libm.so.6": "libm.so.6 is no PJRT plugin",
        "empty": "there is no PJRT plugin in empty",
        "both": "holds several PJRT plugins",
    }
    for path, cause in causes.items():
        assert (
            cause in collbench(f"barrier --pjrt-plugin {path}", "xla").expect(1).report["summary"]
        )


@pytest.mark.parametrize("name", ["libtpu/libtpu.so", "libneuronxla/libneuronpjrt.so"])
def test_a_plugin_for_a_cloud_is_loaded_only_by_a_run_that_names_it(collbench, name):
    # Only its name is that of such a plugin.
    source = '#include <stdio.h>\n__attribute__((constructor)) void f() { fopen("loaded", "w"); }'
    file = collbench.folder / "site" / name
    file.parent.mkdir(parents=True)
    compile_library(file, source)
    (collbench.folder / "cpu.so").symlink_to(file)
    env = {"PYTHONPATH": "site", "PATH": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "HOME": ""}
    assert (
        "found no PJRT plugin" in collbench("barrier", "xla", env=env).expect(1).report["summary"]
    )
    for path in ("site", "cpu.so"):
        run = collbench(f"info --pjrt-plugin {path}", None, None, env, report=False)
        assert "not tried" in run.expect(0).out
    assert not (collbench.folder / "loaded").exists()
    collbench("barrier --pjrt-plugin site", "xla").expect(1)
    assert (collbench.folder / "loaded").exists()
