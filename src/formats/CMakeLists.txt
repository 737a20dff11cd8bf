find_program(FLATC flatc REQUIRED)

# NAME.fbs in this folder becomes "formats/NAME_generated.h".
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB schemas CONFIGURE_DEPENDS *.fbs)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  list(APPEND schema_headers ${generated}/formats/${name}_generated.h)
endforeach()
add_custom_command(
  OUTPUT ${schema_headers}
  COMMAND ${FLATC} --cpp --scoped-enums -o ${generated}/formats ${schemas}
  DEPENDS ${schemas})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(formats SOURCES ${sources} ${schema_headers}
              LINKS tenon_link tenon_abi)
target_include_directories(tenon_formats SYSTEM PUBLIC ${generated})
set_source_files_properties(wire.cpp PROPERTIES COMPILE_DEFINITIONS
                            TENON_WIRE_VERSION="${PROJECT_VERSION}")

add_subdirectory(edgetpu)
add_subdirectory(visa)
