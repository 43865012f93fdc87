# The test of FetchContent builds nnc again. With this build's options and cache, that is quick.
set(host_options "")
foreach(variable IN ITEMS
    CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS LLVM_DIR NNC_WERROR)
  string(APPEND host_options "set(${variable} [[${${variable}}]] CACHE STRING \"\" FORCE)\n")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/host_options.cmake "${host_options}")
