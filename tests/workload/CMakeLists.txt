# Real load for the host source to watch. It is never sanitized, as that would change its threads and memory.
add_executable(workload workload.c)
target_compile_options(workload PRIVATE -fno-sanitize=all)
target_link_options(workload PRIVATE -fno-sanitize=all)
target_link_libraries(workload PRIVATE Threads::Threads)
