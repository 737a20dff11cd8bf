# What `cmake --install` puts where, and the Debian packages that are made of it.

include(Notices.cmake)
set(notices ${CMAKE_CURRENT_BINARY_DIR}/NOTICES)
tenon_write_notices(${notices})

# The command prints these itself.
function(tenon_printed_file name)
  add_custom_command(OUTPUT ${name} COMMAND tenon_command ${ARGN} > ${name} DEPENDS tenon_command)
  set(printed_files ${printed_files} ${name} PARENT_SCOPE)
endfunction()
tenon_printed_file(tenon.1 manual)
tenon_printed_file(tenon.bash completion bash)
tenon_printed_file(_tenon completion zsh)
tenon_printed_file(tenon.fish completion fish)
add_custom_target(installed_files ALL DEPENDS ${printed_files})
add_dependencies(installed_files tenon tenon-compiler)

# ---- The products, which find each other by being in one folder ----

# As a plain file it is never stripped: gdb finds kernels through its symbols.
install(FILES $<TARGET_FILE:tenon> DESTINATION lib/tenon COMPONENT driver)
install(TARGETS tenon-compiler DESTINATION lib/tenon COMPONENT compiler)
install(TARGETS tenon_command DESTINATION lib/tenon COMPONENT command)

# The prefix is not known before `cmake --install`. The loader looks only in /etc.
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  string(REGEX REPLACE "^/(usr(/local)?)?$" "" root "${prefix}")
  set(icd "${root}/etc/OpenCL/vendors/tenon.icd")
  message(STATUS "Installing: $ENV{DESTDIR}${icd}")
  file(WRITE "$ENV{DESTDIR}${icd}" "${prefix}/lib/tenon/libtenon.so\n")
  file(CHMOD "$ENV{DESTDIR}${icd}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${icd}")
]] COMPONENT driver)

set(built ${CMAKE_CURRENT_BINARY_DIR})
file(MAKE_DIRECTORY ${built}/bin)
file(CREATE_LINK ../lib/tenon/tenon ${built}/bin/tenon SYMBOLIC)
install(FILES ${built}/bin/tenon DESTINATION bin COMPONENT command)
install(FILES ${built}/tenon.1 DESTINATION share/man/man1 COMPONENT command)
install(FILES ${built}/tenon.bash DESTINATION share/bash-completion/completions RENAME tenon
        COMPONENT command)
install(FILES ${built}/_tenon DESTINATION share/zsh/vendor-completions COMPONENT command)
install(FILES ${built}/tenon.fish DESTINATION share/fish/vendor_completions.d COMPONENT command)
# In the repository's layout, so that the manual has its index and the links between them hold.
install(FILES ../README.md ../CONTRIBUTING.md DESTINATION share/doc/tenon COMPONENT command)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/tenon COMPONENT command
        PATTERN __pycache__ EXCLUDE)

add_subdirectory(sdk)

# Each package carries the licences.
set(components driver compiler command sdk)
set(package_names tenon-opencl-icd tenon-compiler tenon tenon-dev)
foreach(component package IN ZIP_LISTS components package_names)
  install(FILES ../LICENSE DESTINATION share/doc/${package} RENAME copyright COMPONENT ${component})
  install(FILES ${notices} DESTINATION share/doc/${package} COMPONENT ${component})
endforeach()

include(debian/Packages.cmake)
