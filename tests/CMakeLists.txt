find_library(cmocka_LIBRARY cmocka REQUIRED)
find_program(PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

# Each unit/test_*.c is a cmocka program. The other files in unit/ are their shared support.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB UNIT_SUPPORT CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM UNIT_SUPPORT ${UNIT_TESTS})
add_library(unit_support STATIC ${UNIT_SUPPORT})
target_link_libraries(unit_support PUBLIC core ${cmocka_LIBRARY})
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME unit/${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Each e2e/test_*.py drives the real binary.
file(GLOB E2E_TESTS CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${E2E_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME e2e/${name} COMMAND ${PYTHON} -B -m pytest -q ${source} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(e2e/${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "GPUWHY_BUILD=${PROJECT_BINARY_DIR}")
  # A file that says so stages real load, and needs the machine's CPUs to itself.
  file(STRINGS ${source} alone REGEX "^# ctest: run alone")
  if(alone)
    set_tests_properties(e2e/${name} PROPERTIES RUN_SERIAL TRUE)
  endif()
endforeach()

# Folders with programs of their own: the scripted driver, workloads, fuzz targets.
file(GLOB PROGRAMS CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${PROGRAMS})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
