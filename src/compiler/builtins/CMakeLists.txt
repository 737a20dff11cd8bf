# The library's bitcode: library/*.cl and some of libclc, linked and optimised once, here.

find_file(LIBCLC_BITCODE nvptx64--.bc PATHS /usr/lib/clc /usr/share/clc /usr/lib64/clc REQUIRED)
set(tools ${LLVM_TOOLS_BINARY_DIR})
file(GLOB headers CONFIGURE_DEPENDS library/*.h)

function(compile_library_part name output)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/library/${name}.cl)
  if(NOT name STREQUAL "rough")
    set(rounding -cl-fp32-correctly-rounded-divide-sqrt)
  endif()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${tools}/clang --target=spir64 -cl-std=CL1.2 -cl-no-stdinc -include opencl-c-base.h
            ${rounding} -ffp-contract=off -fno-strict-aliasing
            -fno-convergent-functions -Wall -Werror -O2 -Xclang -disable-llvm-passes ${ARGN}
            -emit-llvm -c ${source} -o ${output}
    DEPENDS ${source} ${headers}
    VERBATIM)
  set(parts ${parts} ${output} PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS library/*.cl)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(name MATCHES "^real_")
    compile_library_part(${name} ${name}_32.bc -DREAL_BITS=32)
    compile_library_part(${name} ${name}_64.bc -DREAL_BITS=64)
  else()
    compile_library_part(${name} ${name}.bc)
  endif()
endforeach()

add_custom_command(
  OUTPUT libclc.ll
  COMMAND ${CMAKE_COMMAND} -DTOOLS=${tools} -DINPUT=${LIBCLC_BITCODE} -DOUTPUT=libclc.ll
          -P ${CMAKE_CURRENT_SOURCE_DIR}/library/libclc.cmake
  DEPENDS ${LIBCLC_BITCODE} library/libclc.cmake
  VERBATIM)

# The thresholds turn every branch into selects, except those marked unlikely.
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/library.bc)
add_custom_command(
  OUTPUT ${bitcode}
  COMMAND ${tools}/llvm-link --suppress-warnings ${parts} libclc.ll -o linked.bc
  COMMAND ${tools}/opt -O2 -vectorize-slp=false -vectorize-loops=false -disable-loop-unrolling
          -phi-node-folding-threshold=16 -two-entry-phi-node-folding-threshold=16
          linked.bc -o ${bitcode}
  DEPENDS ${parts} libclc.ll
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_compiler_library(builtins SOURCES ${sources} bitcode.S)
set_source_files_properties(bitcode.S PROPERTIES
  COMPILE_DEFINITIONS TENON_BUILTINS_BITCODE="${bitcode}"
  OBJECT_DEPENDS ${bitcode}
  SKIP_PRECOMPILE_HEADERS ON)
