find_package(LLVM 19.1 REQUIRED CONFIG)
set(NNC_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, for the tests")

get_property(mpiexec GLOBAL PROPERTY NNC_MPIEXEC)
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache")
  execute_process(COMMAND ccache --get-config cache_dir
    OUTPUT_VARIABLE ccache_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(nnc-lit.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nnc-lit @ONLY)

# A folder that needs a test tool builds it in its own CMakeLists.txt.
file(GLOB tool_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool_list IN LISTS tool_lists)
  cmake_path(GET tool_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

add_custom_target(check
  COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nnc-lit ${CMAKE_CURRENT_SOURCE_DIR}
  USES_TERMINAL)
