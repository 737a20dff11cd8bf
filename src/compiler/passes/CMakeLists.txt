set(support ${CMAKE_CURRENT_BINARY_DIR}/device_support.bc)
add_custom_command(
  OUTPUT ${support}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang --target=spir64 -cl-std=CLC++2021 -ffreestanding
          -nostdlibinc -I${PROJECT_SOURCE_DIR}/src -Wall -Wextra -Werror -O1 -fno-strict-aliasing
          -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/device_support.clcpp -o ${support}
  DEPENDS device_support.clcpp device_records.h ${PROJECT_SOURCE_DIR}/src/abi/records.h
  VERBATIM)
set_source_files_properties(support_bitcode.S PROPERTIES
  COMPILE_DEFINITIONS TENON_DEVICE_SUPPORT="${support}"
  OBJECT_DEPENDS ${support}
  SKIP_PRECOMPILE_HEADERS ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_compiler_library(passes SOURCES ${sources} support_bitcode.S
                       LINKS tenon_builtins tenon_formats)
