# Our libraries from Debian's source packages, for targets that Debian has no archives for. Their own build systems
# would probe the compiler some hundreds of times for each target, so the answers are stated here instead.
set(FROM ${GPUWHY_VENDOR}/sources)
set(MADE ${CMAKE_CURRENT_BINARY_DIR}/include)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-w;-g0;-ffunction-sections;-fdata-sections;-fstack-protector-strong")

function(add_vendored name folder headers)
  list(TRANSFORM ARGN PREPEND ${FROM}/${folder}/)
  file(GLOB sources ${ARGN})
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${FROM}/${folder}/${headers} ${MADE})
endfunction()

add_vendored(utf8proc utf8proc . utf8proc.c)
target_compile_definitions(utf8proc PUBLIC UTF8PROC_STATIC)

add_vendored(z zlib . adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
# Else it takes macOS for the classic Mac OS, and defines fdopen away.
target_compile_definitions(z PRIVATE fdopen=fdopen)

add_vendored(zstd libzstd/lib . common/*.c compress/*.c decompress/*.c)
target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_TRACE=0)

add_vendored(jansson jansson/src . *.c)
set(json_inline inline)
foreach(feature long_long localeconv atomic_builtins sync_builtins)
  set(json_have_${feature} 1)
endforeach()
configure_file(${FROM}/jansson/src/jansson_config.h.in ${MADE}/jansson_config.h)
file(CONFIGURE OUTPUT ${MADE}/jansson_private_config.h CONTENT "")
target_compile_definitions(jansson PRIVATE HAVE_STDINT_H HAVE_UNISTD_H HAVE_FCNTL_H HAVE_SYS_TYPES_H HAVE_ATOMIC_BUILTINS
                                           USE_URANDOM USE_WINDOWS_CRYPTOAPI)

add_vendored(cmocka cmocka include src/cmocka.c)
target_compile_definitions(cmocka PRIVATE HAVE_SIGNAL_H HAVE_INTTYPES_H HAVE_STRINGS_H HAVE_GCC_THREAD_LOCAL_STORAGE)

include(libevent.cmake)
