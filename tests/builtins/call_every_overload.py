"""Writes a program that calls every overload that Clang's opencl-c.h declares, as bitcode.

Usage: call_every_overload.py CLANG STANDARD OUTPUT. The calls are resolved as Tenon resolves them,
by Clang's own table and not by the header.
"""

import re
import subprocess
import sys

FEATURES = [
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_ext_float_atomics",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    *(
        f"__opencl_c_ext_fp{bits}_{space}_atomic_{operations}"
        for bits in (16, 32, 64)
        for space in ("global", "local")
        for operations in ("add", "min_max", "load_store")
    ),
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "__opencl_c_3d_image_writes",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    *(
        "cl_khr_subgroup_" + name
        for name in [
            "ballot",
            "clustered_reduce",
            "extended_types",
            "non_uniform_arithmetic",
            "non_uniform_vote",
            "rotate",
            "shuffle",
            "shuffle_relative",
        ]
    ),
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_atomic_scope_all_devices",
]

# What is not the library's business, or belongs to features that no device has.
ELSEWHERE = re.compile(
    r"reserve_id|_event\b|event_profiling"
    r"|ndrange|queue|get_fence|^(amd|arm|intel)_|^clock_read"
)

QUALIFIERS = ("unsigned", "const", "read_only", "write_only", "read_write")
DECLARATION = re.compile(r"__attribute__\(\(overloadable\)\)[^;]*?(\w+) ?\(([^()]*)\);")


def main():
    clang, standard, output = sys.argv[1:]
    features = FEATURES + ["__opencl_c_generic_address_space"] * standard.endswith("-generic")
    command = [clang, "-cc1", "-triple", "spir64", "-x", "cl", "-w"]
    command += [
        "-cl-std=" + standard.removesuffix("-generic"),
        "-cl-ext=-all,+" + ",+".join(features),
    ]
    resources = subprocess.check_output([clang, "-print-resource-dir"], text=True).strip()
    command += ["-I", resources + "/include", "-finclude-default-header"]
    header = subprocess.check_output([*command, "-E", "-P"], input="", text=True)

    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    for name, parameters in DECLARATION.findall(header):
        if ELSEWHERE.search(name):
            continue
        # The header forgets that some atomics on generic pointers need that feature.
        if parameters.startswith("volatile atomic_") and not standard.endswith("-generic"):
            continue
        types = [text.strip() for text in parameters.split(",") if text != "void"]
        declared = "".join(f"{without_name(text)} a{i}, " for i, text in enumerate(types))
        arguments = ", ".join(f"a{i}" for i in range(len(types)))
        lines.append(f"void call{len(lines)}({declared}int end) {{ {name}({arguments}); }}")
    command += ["-fdeclare-opencl-builtins", "-disable-llvm-passes", "-emit-llvm-bc", "-o", output]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def without_name(parameter):
    if "*" in parameter:
        return parameter[: parameter.rindex("*") + 1]
    words = parameter.split()
    return " ".join(words[: 2 if words[0] in QUALIFIERS else 1])


if __name__ == "__main__":
    main()
