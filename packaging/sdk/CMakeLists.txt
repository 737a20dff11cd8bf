# The extension headers and the libraries that need neither OpenCL nor LLVM, for CMake and pkg-config.

set(libraries tenon_support tenon_abi tenon_link tenon_edgetpu)
add_dependencies(installed_files ${libraries})
install(TARGETS ${libraries} DESTINATION lib COMPONENT sdk)

set(src ${PROJECT_SOURCE_DIR}/src)
function(install_headers folder)
  list(TRANSFORM ARGN PREPEND ${src}/${folder}/)
  install(FILES ${ARGN} DESTINATION include/tenon/${folder} COMPONENT sdk)
endfunction()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tenon DESTINATION include COMPONENT sdk)
install(DIRECTORY ${src}/abi ${src}/link DESTINATION include/tenon COMPONENT sdk
        FILES_MATCHING PATTERN *.h)
install_headers(support bytes.h)
install_headers(formats format_error.h)
install_headers(formats/edgetpu dense.h layer.h model.h request.h)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES TenonConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/TenonConfigVersion.cmake
        DESTINATION lib/cmake/Tenon COMPONENT sdk)

function(install_pkg_config name description requires include_folder link_options)
  configure_file(tenon.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig COMPONENT sdk)
endfunction()
install_pkg_config(tenon "Tenon's OpenCL extensions" OpenCL include "")
install_pkg_config(tenon-abi "Type layouts and copy plans, in C++20" "" include/tenon
                   [[-L${prefix}/lib -ltenon_abi -ltenon_support]])
install_pkg_config(tenon-link "The relocation linker, in C++20" tenon-abi include/tenon
                   [[-L${prefix}/lib -ltenon_link]])
install_pkg_config(tenon-edgetpu "Reading and linking Edge TPU models, in C++20" tenon-link
                   include/tenon [[-L${prefix}/lib -ltenon_edgetpu]])
