# `cpack` makes one .deb of each component. dpkg-shlibdeps works out the oldest glibc.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tenon project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(component package IN ZIP_LISTS components package_names)
  string(TOUPPER ${component} component)
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${package})
endforeach()

# The driver and the compiler speak only their own version's protocol.
set(same "(= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_DRIVER_DESCRIPTION "OpenCL driver for x86-64 processors and GPUs
Without tenon-compiler it runs only program binaries.")
set(CPACK_DEBIAN_DRIVER_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_DRIVER_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_DRIVER_PACKAGE_RECOMMENDS "tenon-compiler ${same}")
set(CPACK_DEBIAN_DRIVER_PACKAGE_SUGGESTS libvulkan1)
set(CPACK_DEBIAN_DRIVER_PACKAGE_PROVIDES opencl-icd)
set(CPACK_DEBIAN_DRIVER_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/conffiles)

set(CPACK_DEBIAN_COMPILER_DESCRIPTION "kernel compiler for the Tenon OpenCL driver
It compiles OpenCL C, C++ for OpenCL and SPIR-V, and has its own LLVM.")
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "tenon-opencl-icd ${same}")

set(CPACK_DEBIAN_COMMAND_DESCRIPTION "run, check, profile and compile OpenCL kernels
The command line of the Tenon OpenCL driver, with its manual and examples.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS "tenon-opencl-icd ${same}")
set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS "tenon-compiler ${same}")

set(CPACK_DEBIAN_SDK_DESCRIPTION "headers and libraries of the Tenon OpenCL driver
Its extensions' headers, and static libraries for struct layouts and linking.")
set(CPACK_DEBIAN_SDK_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_SDK_PACKAGE_RECOMMENDS ocl-icd-opencl-dev)

include(CPack)
