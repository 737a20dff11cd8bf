tenon_unit_test(builtins tenon_builtins)

find_program(CLANG clang PATHS /usr/lib/llvm-22/bin NO_DEFAULT_PATH REQUIRED)
find_package(Python3 REQUIRED)
foreach(standard CL1.2 CL3.0 CL3.0-generic)
  add_custom_command(
    OUTPUT ${standard}.bc
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/call_every_overload.py ${CLANG}
            ${standard} ${standard}.bc
    DEPENDS call_every_overload.py
    VERBATIM)
  target_sources(test_builtins PRIVATE ${standard}.bc)
endforeach()
target_compile_definitions(test_builtins PRIVATE CALLS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/")
