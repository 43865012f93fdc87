find_package(fmt REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG)

add_library(nnc_llvm INTERFACE)
target_include_directories(nnc_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(nnc_llvm INTERFACE LLVM)

# Makes the library nnc_NAME from the sources in FOLDER and FOLDER/gpu; further arguments are its dependencies.
function(nnc_add_component name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/gpu/*.cpp)
  add_library(nnc_${name} STATIC ${sources})
  target_include_directories(nnc_${name} PUBLIC ${PROJECT_SOURCE_DIR}/compiler)
  target_link_libraries(nnc_${name} PUBLIC fmt::fmt ${ARGN})
endfunction()

nnc_add_component(support support)
nnc_add_component(graph graph nnc_support)
nnc_add_component(target target nnc_graph)
nnc_add_component(passes passes nnc_target)
target_include_directories(nnc_passes PRIVATE ${PROJECT_SOURCE_DIR}/include)
nnc_add_component(loops loops nnc_target)
add_subdirectory(frontend)
add_subdirectory(codegen)
add_subdirectory(driver)
