# The scripted CUDA itself needs NVIDIA's headers, so tests/support/cuda.py builds it once they are fetched.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(capture capture.c)
  target_link_libraries(capture PRIVATE core)
endif()
