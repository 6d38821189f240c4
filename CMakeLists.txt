cmake_minimum_required(VERSION 3.18)
project(gpuwhy VERSION 0.1.0 LANGUAGES C)

option(GPUWHY_TESTS "Build the tests" OFF)
option(GPUWHY_WERROR "Treat warnings as errors" OFF)
set(GPUWHY_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wfloat-conversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-Wl,--gc-sections)
if(GPUWHY_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUWHY_SANITIZE)
  add_compile_options(-fsanitize=${GPUWHY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GPUWHY_SANITIZE})
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # Loops end at array + count, and clang alone counts NULL + 0, for an empty array, as an overflow.
    add_compile_options(-fno-sanitize=pointer-overflow)
  endif()
endif()

# Libraries are linked statically where the system has the archive; only libc must be dynamic, to load drivers.
find_package(Threads REQUIRED)
set(LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(name utf8proc jansson zstd z event_core event_extra)
  find_library(${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  list(PREPEND LIBRARIES ${${name}_LIBRARY})
endforeach()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "src/cli/main\\.c$")
# src/os has a folder for each platform, and src/trace/inject is a library of its own.
list(FILTER SOURCES EXCLUDE REGEX "src/(os/(macos|windows)|trace/inject)/")
include(web/embed.cmake)
embed_web(${PROJECT_BINARY_DIR}/web.c)
add_library(core STATIC ${SOURCES} ${PROJECT_BINARY_DIR}/web.c)
target_include_directories(core PUBLIC src)
target_compile_definitions(core PUBLIC GPUWHY_VERSION="${PROJECT_VERSION}" UTF8PROC_STATIC)
target_link_libraries(core PUBLIC ${LIBRARIES})

add_executable(gpuwhy src/cli/main.c)
target_link_libraries(gpuwhy PRIVATE core)

if(GPUWHY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
