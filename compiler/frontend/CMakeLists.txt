nnc_add_component(layers layers nnc_graph)

nnc_add_component(net net nnc_layers nnc_llvm)

# The prelude is compiled into nnc.
foreach(part IN ITEMS layers losses)
  file(READ net/prelude/${part}.net ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS net/prelude/${part}.net)
endforeach()
configure_file(net/prelude/text.h.in prelude_text.h @ONLY)
target_include_directories(nnc_net PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(onnx)

add_library(nnc_frontend STATIC input_options.cpp interface.cpp load_model.cpp)
target_link_libraries(nnc_frontend PUBLIC nnc_net nnc_onnx)
