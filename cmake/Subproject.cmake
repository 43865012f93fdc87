# What nnc is to a project that brings it in by FetchContent or add_subdirectory: the same targets
# and function as the installed package has.
include(${CMAKE_CURRENT_LIST_DIR}/nncAddModel.cmake)

set(NNC_EXECUTABLE "" CACHE FILEPATH "An nnc to use, instead of building one")
set(NNC_HOST_OPTIONS "" CACHE STRING "CMake options for the build of nnc")

# The runtime becomes part of the project's programs, so the project's toolchain builds it.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  enable_language(CXX)
  add_subdirectory(runtime EXCLUDE_FROM_ALL)
  # Whatever the project's settings, it must throw and catch, see NaN and export its functions.
  target_compile_options(nnc_runtime PRIVATE
    -fexceptions -fno-fast-math -fvisibility=default -w $<$<CONFIG:>:-O2>)
  set_target_properties(nnc_runtime PROPERTIES UNITY_BUILD OFF)
  add_library(nnc::runtime_shared ALIAS nnc_runtime_shared)

  # Linking the target itself would expose its private headers, and need C++ to be enabled.
  get_target_property(cxx_libraries nnc_runtime NNC_CXX_LIBRARIES)
  add_library(nnc::runtime INTERFACE IMPORTED GLOBAL)
  target_include_directories(nnc::runtime INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(nnc::runtime INTERFACE
    $<TARGET_FILE:nnc_runtime> -pthread $<$<LINK_LANGUAGE:C>:${cxx_libraries}>)
  add_dependencies(nnc::runtime nnc_runtime)
endif()

add_executable(nnc::nnc IMPORTED GLOBAL)
if(NNC_EXECUTABLE)
  set_target_properties(nnc::nnc PROPERTIES IMPORTED_LOCATION ${NNC_EXECUTABLE})
  return()
endif()

# The compiler runs on the host, so it gets a build of its own. That also keeps its dependencies
# and the project's flags, build type and targets apart.
set(options -DCMAKE_BUILD_TYPE=Release -DNNC_BUILD_TESTS=OFF -DNNC_MPI=OFF)
set(inherited CMAKE_MAKE_PROGRAM CMAKE_CXX_COMPILER_LAUNCHER)
_nnc_cross_triple(triple)
if(NOT triple)
  list(APPEND inherited CMAKE_CXX_COMPILER CMAKE_PREFIX_PATH)
endif()
foreach(variable IN LISTS inherited)
  string(REPLACE ";" "|" value "${${variable}}")
  list(APPEND options "-D${variable}=${value}")
endforeach()
set(environment CC CXX CFLAGS CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)
list(TRANSFORM environment PREPEND --unset=)
string(REPLACE " Multi-Config" "" generator ${CMAKE_GENERATOR})

include(ExternalProject)
set(host ${PROJECT_BINARY_DIR}/host)
ExternalProject_Add(nnc_host
  PREFIX ${PROJECT_BINARY_DIR} SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${host}
  CMAKE_COMMAND ${CMAKE_COMMAND} -E env ${environment} ${CMAKE_COMMAND}
  CMAKE_GENERATOR ${generator} CMAKE_ARGS ${options} ${NNC_HOST_OPTIONS} LIST_SEPARATOR |
  BUILD_ALWAYS ON BUILD_BYPRODUCTS ${host}/bin/nnc USES_TERMINAL_BUILD ON
  INSTALL_COMMAND "" EXCLUDE_FROM_ALL ON)
set_target_properties(nnc::nnc PROPERTIES IMPORTED_LOCATION ${host}/bin/nnc)
add_dependencies(nnc::nnc nnc_host)
