# Each fuzz_NAME.c is a libFuzzer target, with its first inputs in seeds/NAME. Without libFuzzer, mutate.c drives it
# through a short run that is the same every time.
option(GPUWHY_LIBFUZZER "Link the fuzz targets with libFuzzer, which needs clang" OFF)

add_library(fuzz_support STATIC fuzz.c)
target_link_libraries(fuzz_support PUBLIC core)
if(NOT GPUWHY_LIBFUZZER)
  add_library(fuzz_main OBJECT mutate.c)
  target_link_libraries(fuzz_main PRIVATE core)
endif()

file(GLOB TARGETS CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${TARGETS})
  get_filename_component(target ${source} NAME_WE)
  string(REGEX REPLACE "^fuzz_" "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_support $<TARGET_NAME_IF_EXISTS:foreign>)
  if(GPUWHY_LIBFUZZER)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${target} PRIVATE fuzz_main)
    add_test(NAME fuzz/${name} COMMAND ${target} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endforeach()
