# Takes the functions that we do not write ourselves from libclc's NVPTX bitcode, which uses
# nothing particular to NVPTX, and turns them into spir64 code.

set(both acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi
    erf erfc exp exp10 exp2 expm1 fmod hypot lgamma lgamma_r log log10 log1p log2 pow pown powr
    remainder remquo rootn sin sincos sinh sinpi tan tanh tanpi tgamma)
list(JOIN both "|" both)

execute_process(
  COMMAND ${TOOLS}/llvm-extract --recursive "--rfunc=^_Z[0-9]+(${both})(f+|d+)(i|Pi|Pf|Pd)?$"
          "--rglob=TBL|^TWO_TO" -S -o - ${INPUT}
  OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)

string(REGEX REPLACE "\ntarget [^\n]*" "" code "${code}")
string(REGEX REPLACE "\n!(llvm|opencl)[^\n]*" "" code "${code}")
string(REGEX REPLACE " \"(target-features|frame-pointer)\"=\"[^\"]*\"" "" code "${code}")
string(REGEX REPLACE ", !(tbaa|fpmath) ![0-9]+" "" code "${code}")
string(REPLACE "define dso_local " "define spir_func " code "${code}")
string(REPLACE "= hidden unnamed_addr" "= internal unnamed_addr" code "${code}")
string(REPLACE "addrspace(4)" "addrspace(2)" code "${code}")

# NVPTX saturates these conversions, and libclc indexes tables with the result.
string(REGEX REPLACE "fptosi double (%[0-9]+) to i32" "call i32 @llvm.fptosi.sat.i32.f64(double \\1)" code "${code}")
string(REGEX REPLACE "fptosi float (%[0-9]+) to i32" "call i32 @llvm.fptosi.sat.i32.f32(float \\1)" code "${code}")

file(WRITE ${OUTPUT} "${code}")
