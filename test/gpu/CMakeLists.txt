find_package(fmt REQUIRED)

# Tests reach the stand-in by putting its folder in LD_LIBRARY_PATH.
add_library(nnc_cuda_stand_in SHARED
  stand_in/arithmetic.cpp
  stand_in/driver.cpp
  stand_in/graph.cpp
  stand_in/instruction_set.cpp
  stand_in/launch.cpp
  stand_in/memory.cpp
  stand_in/parser.cpp
  stand_in/streams.cpp
  stand_in/transfers.cpp)
set_target_properties(nnc_cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in
  CXX_VISIBILITY_PRESET hidden)
target_link_libraries(nnc_cuda_stand_in PRIVATE fmt::fmt)
# Like a real driver, it is loaded into programs that have no sanitizers.
target_compile_options(nnc_cuda_stand_in PRIVATE -fno-sanitize=all)
# The tests' time goes into the loops over a warp's lanes, whatever the build type.
target_compile_options(nnc_cuda_stand_in PRIVATE
  -O2 -ftree-vectorize -fwrapv -ffp-contract=off -fno-math-errno -fno-trapping-math
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v3>)
