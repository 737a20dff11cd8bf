# Takes the functions that we do not write ourselves from libclc's NVPTX bitcode, which uses
# nothing particular to NVPTX. They become spir64 code, named like libclc_sin_f.

set(wanted "^_Z[0-9]+((sin|cos|tan)[fd]|lgamma_r[fd]Pi)$")
execute_process(
  COMMAND ${TOOLS}/llvm-extract --recursive --rfunc=${wanted} --rglob=TBL -S -o - ${INPUT}
  OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)

string(REGEX REPLACE "\n(target |!llvm|!opencl)[^\n]*" "" code "${code}")
string(REGEX REPLACE " \"(target-features|frame-pointer)\"=\"[^\"]*\"" "" code "${code}")
string(REGEX REPLACE ", !(tbaa|fpmath) ![0-9]+" "" code "${code}")
string(REGEX REPLACE "@_Z[0-9]+([a-z_]+)([fd](Pi)?)\\(" "@libclc_\\1_\\2(" code "${code}")
string(REPLACE "define dso_local" "define linkonce_odr spir_func" code "${code}")
string(REPLACE "= hidden unnamed_addr" "= internal unnamed_addr" code "${code}")
string(REPLACE "addrspace(4)" "addrspace(2)" code "${code}")

# NVPTX saturates these conversions, and libclc indexes tables with the results.
string(REGEX REPLACE "fptosi (float|double) (%[0-9]+) to i32"
       "call i32 @llvm.fptosi.sat(\\1 \\2)" code "${code}")

file(WRITE ${OUTPUT} "${code}")
