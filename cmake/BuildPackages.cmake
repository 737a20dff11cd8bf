# Reads packaging/build-packages.txt into `build_packages`, and names all that are missing at once.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../packaging/build-packages.txt build_package_lines
     REGEX "^[^#]")
list(TRANSFORM build_package_lines REPLACE " .*" "" OUTPUT_VARIABLE build_packages)

option(TENON_CHECK_PACKAGES "Refuse to build while dpkg lacks a package" ON)
find_program(DPKG_QUERY dpkg-query)
if(TENON_CHECK_PACKAGES AND DPKG_QUERY)
  execute_process(COMMAND ${DPKG_QUERY} --show [[--showformat=${db:Status-Status}=${Package};]]
                          ${build_packages}
                  OUTPUT_VARIABLE statuses ERROR_QUIET)
  list(FILTER statuses INCLUDE REGEX "^installed=")
  list(TRANSFORM statuses REPLACE "^installed=" "")
  set(missing ${build_packages})
  list(REMOVE_ITEM missing "" ${statuses})
  if(missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR
      "Tenon cannot be built without these system packages:\n"
      "  sudo apt-get install ${missing}\n"
      "If you have them from elsewhere, give CMake -DTENON_CHECK_PACKAGES=OFF.")
  endif()
endif()
