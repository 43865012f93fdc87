find_package(fmt REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG)

if(CMAKE_POSITION_INDEPENDENT_CODE)
  # GCC would otherwise stop inlining functions that are not static.
  add_compile_options(-fno-semantic-interposition)
endif()

add_library(nnc_llvm INTERFACE)
target_include_directories(nnc_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
if(NNC_PYTHON)
  # A wheel carries the parts that it uses. Those back ends are in codegen/machine.cpp too.
  set(back_ends ${LLVM_TARGETS_TO_BUILD})
  list(FILTER back_ends INCLUDE REGEX "^(AArch64|NVPTX|WebAssembly|X86)$")
  llvm_map_components_to_libnames(llvm_parts orcjit passes ${back_ends})
  target_link_libraries(nnc_llvm INTERFACE ${llvm_parts})
else()
  target_link_libraries(nnc_llvm INTERFACE LLVM)
endif()

# Makes the library nnc_NAME from the sources in FOLDER and FOLDER/gpu; further arguments are its dependencies.
function(nnc_add_component name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/gpu/*.cpp)
  add_library(nnc_${name} STATIC ${sources})
  target_include_directories(nnc_${name} PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
  target_link_libraries(nnc_${name} PUBLIC fmt::fmt ${ARGN})
endfunction()

nnc_add_component(support support)
nnc_add_component(graph graph nnc_support)
nnc_add_component(target target)
nnc_add_component(schedule schedule nnc_graph nnc_target)
nnc_add_component(passes passes nnc_schedule)
target_include_directories(nnc_passes PRIVATE ${PROJECT_SOURCE_DIR}/include)
nnc_add_component(loops loops nnc_schedule)
add_subdirectory(frontend)
add_subdirectory(codegen)
nnc_add_component(compile compile nnc_codegen nnc_passes nnc_frontend nnc_runtime)
add_subdirectory(driver)
