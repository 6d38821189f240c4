# The target that ZIG_TARGET names, such as aarch64-macos.11.0 or x86_64-linux-gnu.2.28, with the zig of `make zig`.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_TARGET GPUWHY_VENDOR)
if(ZIG_TARGET MATCHES -macos)
  set(CMAKE_SYSTEM_NAME Darwin)
  # Only shared libraries need this tool of Apple's, but CMake insists on one.
  set(CMAKE_INSTALL_NAME_TOOL false)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${ZIG_TARGET}")
set(CMAKE_C_COMPILER ${GPUWHY_VENDOR}/zig/tools/cc)
set(CMAKE_AR ${GPUWHY_VENDOR}/zig/tools/ar)
set(CMAKE_RANLIB ${GPUWHY_VENDOR}/zig/tools/ranlib)
set(CMAKE_C_FLAGS_INIT --target=${ZIG_TARGET})
