set(base_header ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h)
set(prelude ${CMAKE_CURRENT_SOURCE_DIR}/prelude.cl)
set(rare ${CMAKE_CURRENT_SOURCE_DIR}/rare_builtins.cl)
set_source_files_properties(headers.S PROPERTIES
  COMPILE_DEFINITIONS
    "TENON_OPENCL_C_BASE=\"${base_header}\";TENON_PRELUDE=\"${prelude}\";TENON_RARE_BUILTINS=\"${rare}\""
  OBJECT_DEPENDS "${base_header};${prelude};${rare}"
  SKIP_PRECOMPILE_HEADERS ON)

set(clang_archives CodeGen Frontend Driver Options Parse Serialization Sema APINotes
    AnalysisLifetimeSafety Analysis ASTMatchers Edit Support AST Lex Basic)
list(TRANSFORM clang_archives REPLACE ".+" "${LLVM_LIBRARY_DIR}/libclang\\0.a")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_compiler_library(frontend SOURCES ${sources} headers.S
                       LINKS ${clang_archives} tenon_spirv_reader)
