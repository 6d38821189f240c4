# Programs for `gpuwhy run` to watch. They are never sanitized, and keep their frame pointers.
add_compile_options(-fno-sanitize=all -fno-omit-frame-pointer -O0)
add_link_options(-fno-sanitize=all)

add_library(burner_library SHARED library.c)
# Only .dynsym is left to name its functions.
target_link_options(burner_library PRIVATE -s)
foreach(name burner burner_fixed)
  add_executable(${name} burner.c)
  target_link_libraries(${name} PRIVATE burner_library Threads::Threads)
endforeach()
target_compile_options(burner PRIVATE -fPIE)
target_link_options(burner PRIVATE -pie)
target_link_options(burner_fixed PRIVATE -no-pie)

add_executable(without_perf without_perf.c)

add_library(crashing_nvml SHARED crashing_nvml.c)
set_target_properties(crashing_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/crashing)
