tenon_unit_test(abi tenon_abi)

# A locale whose decimal point is a comma. localedef warns that the other categories are missing.
file(CONFIGURE OUTPUT comma.txt CONTENT
     "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n")
execute_process(COMMAND localedef --force --inputfile ./comma.txt ./comma
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_QUIET ERROR_QUIET)
target_compile_definitions(test_abi PRIVATE LOCALE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
