# The tests of FetchContent and the wheel build nnc again.
# With this build's options and cache, that is quick.
set(host_options "")
foreach(variable IN ITEMS
    CMAKE_BUILD_TYPE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS
    CMAKE_POSITION_INDEPENDENT_CODE LLVM_DIR NNC_WERROR)
  string(APPEND host_options "set(${variable} [[${${variable}}]] CACHE STRING \"\" FORCE)\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/host_options.cmake "${host_options}")
