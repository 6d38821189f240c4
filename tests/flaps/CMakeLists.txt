add_executable(flaps flaps.c)
target_include_directories(flaps PRIVATE ../unit)
target_link_libraries(flaps PRIVATE unit_support)
# It is arithmetic that the unit tests already run under the sanitizers, where its many hours would take minutes.
if(NOT GPUWHY_SANITIZE)
  add_test(NAME unit/test_flaps COMMAND flaps)
endif()
