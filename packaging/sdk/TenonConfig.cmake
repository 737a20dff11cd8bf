# find_package(Tenon) gives:
#   Tenon::extensions  <tenon/cl_tenon.h>, for C or C++; link OpenCL::OpenCL too
#   Tenon::abi, Tenon::link, Tenon::edgetpu  static libraries, for C++20

function(_tenon_import prefix)
  add_library(Tenon::extensions INTERFACE IMPORTED)
  target_include_directories(Tenon::extensions INTERFACE "${prefix}/include")

  set(below "") # Each library uses the one before it.
  foreach(name support abi link edgetpu)
    add_library(Tenon::${name} STATIC IMPORTED)
    set_target_properties(Tenon::${name} PROPERTIES
      IMPORTED_LOCATION "${prefix}/lib/libtenon_${name}.a"
      IMPORTED_LINK_INTERFACE_LANGUAGES CXX
      INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include/tenon"
      INTERFACE_COMPILE_FEATURES cxx_std_20
      INTERFACE_LINK_LIBRARIES "${below}")
    set(below Tenon::${name})
  endforeach()
endfunction()

if(NOT TARGET Tenon::extensions)
  # By its real path, since /lib may be a link to /usr/lib.
  get_filename_component(_tenon_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_tenon_folder "${_tenon_folder}/../../.." ABSOLUTE)
  _tenon_import("${_tenon_folder}")
  unset(_tenon_folder)
endif()
