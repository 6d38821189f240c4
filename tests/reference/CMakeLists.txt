add_executable(reference reference.c)
target_link_libraries(reference PRIVATE core)
foreach(page rules metrics)
  add_test(NAME docs/${page}_page_is_current WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND sh -c "$<TARGET_FILE:reference> ${page} | diff docs/${page}.md - || { echo 'run: make docs'; exit 1; }")
endforeach()
