# The scripted libnvidia-ml.so.1. It is never sanitized, so that programs which are not ours can load it too.
add_library(fake_nvml SHARED posix.c script.c system.c readings.c fields.c processes.c gpm.c)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 C_VISIBILITY_PRESET hidden)
target_include_directories(fake_nvml PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fake_nvml PRIVATE -fno-sanitize=all)
target_link_options(fake_nvml PRIVATE -fno-sanitize=all -Wl,-Bsymbolic)
target_link_libraries(fake_nvml PRIVATE Threads::Threads m)

add_executable(nvml_stepper stepper.c)
target_link_libraries(nvml_stepper PRIVATE core)
