add_subdirectory(data)

# Everything but main() is a library, which tests and fuzz targets can link too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
tenon_library(cli SOURCES ${sources} LINKS tenon_data tenon_api tenon_edgetpu tenon_visa)
# Optimising CLI11 would triple this file's build time, to save microseconds.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                        SKIP_PRECOMPILE_HEADERS ON)

add_executable(tenon_command main.cpp)
set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_command PRIVATE tenon_cli)
target_link_options(tenon_command PRIVATE -static-libstdc++ -static-libgcc)
