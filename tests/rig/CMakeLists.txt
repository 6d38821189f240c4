# Preloaded into the program, so it is never sanitized.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(rig MODULE control.c files.c turns.c waits.c)
  set_target_properties(rig PROPERTIES C_VISIBILITY_PRESET hidden)
  target_compile_options(rig PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
  target_link_options(rig PRIVATE -fno-sanitize=all)
  target_link_libraries(rig PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
endif()
