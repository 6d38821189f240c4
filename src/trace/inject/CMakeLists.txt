# The library that traced jobs load. It needs only libc, is never sanitized, and stays loaded as it has a thread.
add_library(tracer SHARED entry.c finder.c records.c writer.c)
set_target_properties(tracer PROPERTIES OUTPUT_NAME gpuwhy-trace C_VISIBILITY_PRESET hidden)
target_include_directories(tracer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(tracer PRIVATE -fno-sanitize=all)
target_link_options(tracer PRIVATE -fno-sanitize=all -s -Wl,-z,nodelete -Wl,-z,now)
target_link_libraries(tracer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_custom_command(OUTPUT image.c DEPENDS tracer embed.cmake
                   COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:tracer> -DOUTPUT=image.c
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_library(tracer_image STATIC ${CMAKE_CURRENT_BINARY_DIR}/image.c)
target_include_directories(tracer_image PRIVATE ${PROJECT_SOURCE_DIR}/src)
