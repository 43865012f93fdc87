# A library of headers alone, so the host's copy serves any target.
find_path(NNC_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED CMAKE_FIND_ROOT_PATH_BOTH)
set(json_folder ${NNC_JSON_INCLUDE_DIR})
if(CMAKE_CROSSCOMPILING)
  # The host's other headers must stay out of sight.
  set(json_folder ${CMAKE_CURRENT_BINARY_DIR}/json)
  file(MAKE_DIRECTORY ${json_folder})
  file(CREATE_LINK ${NNC_JSON_INCLUDE_DIR}/nlohmann ${json_folder}/nlohmann SYMBOLIC)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
add_library(nnc_runtime STATIC ${sources} ${gpu_sources})
set_target_properties(nnc_runtime PROPERTIES
  POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON EXPORT_NAME runtime)
target_include_directories(nnc_runtime PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}>")
target_include_directories(nnc_runtime SYSTEM PRIVATE ${json_folder})
# A seed gives the same weights whether or not the target has fused multiply-add.
target_compile_options(nnc_runtime PRIVATE -ffp-contract=off)
# At -O2, GCC 12 would vectorize no loop of unknown length.
target_compile_options(nnc_runtime PRIVATE -ftree-vectorize)
# Lets the linker drop what a program does not call.
target_compile_options(nnc_runtime PRIVATE -ffunction-sections -fdata-sections)
# Half of the library is the JSON code in this file, which reads and writes only small headers.
set_source_files_properties(safetensors.cpp PROPERTIES COMPILE_OPTIONS -Os)
# These spend their time in what they call.
set_source_files_properties(c_api.cpp checkpoint.cpp cpu_count.cpp file_format.cpp files.cpp
  queued_steps.cpp tensors.cpp ${gpu_sources} PROPERTIES COMPILE_OPTIONS -Os)

# What the static library needs when a C compiler links it.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(TRANSFORM cxx_libraries PREPEND -l)
set_target_properties(nnc_runtime PROPERTIES NNC_CXX_LIBRARIES "${cxx_libraries}")
target_link_libraries(nnc_runtime INTERFACE -pthread)
foreach(library IN LISTS cxx_libraries)
  target_link_libraries(nnc_runtime INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(nnc_runtime_shared SHARED $<TARGET_OBJECTS:nnc_runtime>)
# Until 1.0, any minor version may change the interface.
set_target_properties(nnc_runtime_shared PROPERTIES
  OUTPUT_NAME nnc_runtime EXPORT_NAME runtime_shared LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(nnc_runtime_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(nnc_runtime_shared PRIVATE
  -pthread LINKER:--gc-sections LINKER:--version-script=${exports})
