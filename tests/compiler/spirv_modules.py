"""Makes SPIR-V modules: from OpenCL C with Clang, and from assembly with spirv-as."""

import re
import subprocess

PRELUDE = """
OpCapability Addresses
OpCapability Kernel
OpCapability Linkage
OpCapability Int8
OpCapability Int64
{capabilities}
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
{entry}
{annotations}
OpDecorate %ids BuiltIn GlobalInvocationId
%void = OpTypeVoid
%bool = OpTypeBool
%char = OpTypeInt 8 0
%int = OpTypeInt 32 0
%long = OpTypeInt 64 0
%float = OpTypeFloat 32
%long3 = OpTypeVector %long 3
%input = OpTypePointer Input %long3
%ints = OpTypePointer CrossWorkgroup %int
%ids = OpVariable %input Input
"""


def assemble(text, version="1.4"):
    command = ["spirv-as", "--target-env", f"spv{version}", "-o", "-", "-"]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout


def module(text, capabilities="", entry="", annotations="", version="1.4"):
    """In `text`, a name such as %int_3 is that constant. Semicolons end lines."""
    constants = "".join(
        f"%{kind}_{value} = OpConstant %{kind} {value}\n"
        for kind, value in sorted(set(re.findall(r"%(char|int|long|float)_(\d+)\b", text)))
    )
    head = PRELUDE.format(capabilities=capabilities, entry=entry, annotations=annotations)
    return assemble((head + constants + text).replace(";", "\n"), version)


def elementwise(body, declarations="", modes="", **sections):
    """A kernel `k(global int* xs, global int* ys)` whose body makes %r, for xs, of %x and %y."""
    text = f"""%signature = OpTypeFunction %void %ints %ints
        {declarations}
        %k = OpFunction %void None %signature
        %xs = OpFunctionParameter %ints; %ys = OpFunctionParameter %ints
        %entry = OpLabel
        %id = OpLoad %long3 %ids; %i = OpCompositeExtract %long %id 0
        %px = OpPtrAccessChain %ints %xs %i; %x = OpLoad %int %px
        %py = OpPtrAccessChain %ints %ys %i; %y = OpLoad %int %py
        {body}
        OpStore %px %r; OpReturn; OpFunctionEnd"""
    return module(text, entry=f'OpEntryPoint Kernel %k "k" %ids; {modes}', **sections)


def from_source(source, options=""):
    command = ["clang-22", "--target=spirv64", "-fintegrated-objemitter", "-cl-std=CL3.0", "-w"]
    command += [*options.split(), "-c", "-xcl", "-o", "-", "-"]
    return subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout
