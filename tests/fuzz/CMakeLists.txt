# Each NAME.cpp defines LLVMFuzzerTestOneInput, and `./dev fuzz NAME` runs it from the files in
# seeds/NAME. The ordinary build only compiles it, so that it cannot rot.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(TENON_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()

  # It links the library of each folder that it includes a header from.
  file(STRINGS ${source} includes REGEX "^#include \"")
  string(REGEX MATCHALL "[a-z_]+/" folders "support/ ${includes}")
  string(REPLACE "/" "" folders "${folders}")
  foreach(folder IN LISTS folders)
    if(TARGET tenon_${folder})
      target_link_libraries(fuzz_${name} PRIVATE tenon_${folder})
    endif()
  endforeach()
endforeach()
