find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

nnc_add_component(export . nnc_compile)
target_link_libraries(nnc_export PRIVATE onnx_proto nnc_llvm)
target_compile_definitions(nnc_export PRIVATE NNC_VERSION="${PROJECT_VERSION}")
