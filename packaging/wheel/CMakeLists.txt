# scikit-build-core starts here. Tenon gets its ordinary build, in a folder of its own, so a wheel
# can also be made of a build that exists.
cmake_minimum_required(VERSION 3.25)
project(TenonWheel LANGUAGES NONE)

set(TENON_BUILD ${CMAKE_BINARY_DIR}/tenon CACHE PATH "Tenon's build folder, which may exist")
if(NOT EXISTS ${TENON_BUILD}/CMakeCache.txt)
  get_filename_component(root ../.. ABSOLUTE)
  include(${root}/cmake/BuildPackages.cmake)
  # Python's build sets these to its own compilers.
  unset(ENV{CC})
  unset(ENV{CXX})
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${root} -B ${TENON_BUILD} -G ${CMAKE_GENERATOR}
            -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DTENON_TESTS=OFF -DTENON_CHECK_PACKAGES=OFF
    COMMAND_ERROR_IS_FATAL ANY)
endif()

set(staged ${CMAKE_BINARY_DIR}/staged)
set(install ${CMAKE_COMMAND} --install ${TENON_BUILD} --prefix ${staged} --strip --component)
add_custom_target(products ALL USES_TERMINAL VERBATIM
  COMMAND ${CMAKE_COMMAND} --build ${TENON_BUILD} --target installed_files
  COMMAND ${install} driver
  COMMAND ${install} compiler
  COMMAND ${install} command)

install(DIRECTORY ${staged}/lib/tenon/ DESTINATION tenon_opencl/bin USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${staged}/share/ DESTINATION ${SKBUILD_DATA_DIR}/share
        REGEX "/doc/tenon-[^/]+$" EXCLUDE)
install(FILES ${staged}/share/doc/tenon/NOTICES DESTINATION ${SKBUILD_METADATA_DIR}/licenses)

# PyOpenCL's wheel has its own loader, which reads the .icd files beside itself.
install(FILES tenon.icd DESTINATION pyopencl/.libs)
