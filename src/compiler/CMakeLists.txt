find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/llvm)

# LLVM's static archives: the compiler starts twice as fast as with the shared library, and needs
# no LLVM where it runs.
execute_process(
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-config --link-static --libfiles
          x86codegen x86asmparser nvptxcodegen passes linker irreader bitwriter option coverage lto
          frontendopenmp frontendhlsl frontenddriver windowsdriver plugins
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives)
add_library(tenon_llvm INTERFACE)
target_include_directories(tenon_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tenon_llvm INTERFACE ${llvm_archives} libz.a libzstd.a)

add_library(tenon_compiler_common STATIC diagnostics.cpp image_types.cpp)
target_link_libraries(tenon_compiler_common PUBLIC tenon_support tenon_llvm)
target_precompile_headers(tenon_compiler_common PRIVATE precompiled.h)

# tenon_compiler_library(NAME [SOURCES ...] [LINKS ...]): as tenon_library, with LLVM precompiled.
function(tenon_compiler_library name)
  tenon_library(${name} BASE tenon_compiler_common ${ARGN})
endfunction()

add_subdirectory(builtins)
add_subdirectory(passes)
add_subdirectory(spirv_reader)
add_subdirectory(frontend)
add_subdirectory(targets/common)
add_subdirectory(targets/cpu)
add_subdirectory(targets/ptx)
add_subdirectory(targets/spirv)
add_subdirectory(targets/visa)
tenon_compiler_library(server SOURCES server/answer.cpp server/serve.cpp
                       LINKS tenon_frontend tenon_cpu_target tenon_ptx_target tenon_spirv_target
                             tenon_visa_target)

# At a fixed address, and with no C++ library to look up, it has almost nothing to relocate when it
# starts.
add_executable(tenon-compiler main.cpp)
target_link_libraries(tenon-compiler PRIVATE tenon_server)
target_link_options(tenon-compiler PRIVATE -no-pie -static-libstdc++ -static-libgcc)
