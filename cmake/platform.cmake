# Sets SOURCES to what this platform builds, and FOREIGN_SOURCES to the portable logic of the others, for tests.
# What these lists do not name is built everywhere. A name is a folder of src, or a file without its ".c".
set(Linux_PARTS os/posix os/linux sources/nvml sources/drm sources/dump sources/host sources/kernel_log)
set(Darwin_PARTS os/posix os/macos sources/apple sources/plain_host)
set(Windows_PARTS os/windows sources/nvml sources/windows sources/plain_host cli/windows)
# Windows has no `run`, and its own https. A name may be a regular expression.
list(APPEND Linux_PARTS "cli/run(_[a-z_]+)?" os/http/tls)
list(APPEND Darwin_PARTS "cli/run(_[a-z_]+)?" os/http/tls)

if(NOT DEFINED ${CMAKE_SYSTEM_NAME}_PARTS)
  message(FATAL_ERROR "gpuwhy runs on Linux, macOS and Windows, and not on ${CMAKE_SYSTEM_NAME}")
endif()
set(FOREIGN_PARTS ${Linux_PARTS} ${Darwin_PARTS} ${Windows_PARTS})
list(REMOVE_ITEM FOREIGN_PARTS ${${CMAKE_SYSTEM_NAME}_PARTS})
list(JOIN FOREIGN_PARTS "|" FOREIGN_PARTS)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
# src/trace/inject is a library of its own.
list(FILTER SOURCES EXCLUDE REGEX "src/(cli/main\\.c$|trace/inject/)")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(FOREIGN_SOURCES ${SOURCES})
  list(FILTER FOREIGN_SOURCES INCLUDE REGEX "src/(${FOREIGN_PARTS})(/|\\.c$)")
  # These take the place of files that Linux has.
  list(FILTER FOREIGN_SOURCES EXCLUDE REGEX "src/(os/|cli/|sources/plain_host/(host|dump)\\.c$)")
endif()
list(FILTER SOURCES EXCLUDE REGEX "src/(${FOREIGN_PARTS})(/|\\.c$)")
