# Windows 10 and later. Programs start at wmain, in src/os/windows/entry.c, with as much stack as on Linux.
target_compile_options(core PUBLIC -include ${PROJECT_SOURCE_DIR}/src/os/windows/libc.h)
target_compile_definitions(core PUBLIC _WIN32_WINNT=0x0a00 _POSIX_C_SOURCE=200809L)
target_link_options(core INTERFACE -municode -fstack-protector -Wl,--stack,8388608)
target_link_libraries(core PUBLIC ntdll winhttp)

include(tests/windows/programs.cmake)
