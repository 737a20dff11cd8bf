set(schema_header ${generated}/formats/edgetpu/schema_generated.h)
add_custom_command(
  OUTPUT ${schema_header}
  COMMAND ${FLATC} --cpp --scoped-enums -o ${generated}/formats/edgetpu
          ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(edgetpu SOURCES ${sources} ${schema_header} LINKS tenon_link)
target_include_directories(tenon_edgetpu SYSTEM PUBLIC ${generated})
