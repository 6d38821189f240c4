add_executable(manual EXCLUDE_FROM_ALL main.c man_page.c completions.c)
target_link_libraries(manual PRIVATE core)
