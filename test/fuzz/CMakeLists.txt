option(NNC_LIBFUZZER "Link the fuzz targets with libFuzzer; test/fuzz/build sets this" OFF)

add_library(nnc_fuzz_support OBJECT scratch.cpp libfuzzer.cpp)
if(NNC_LIBFUZZER)
  target_link_options(nnc_fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(nnc_fuzz_support PRIVATE replay.cpp)
endif()

add_library(nnc_fuzz_model OBJECT model.cpp)
target_link_libraries(nnc_fuzz_model PUBLIC nnc_frontend)
add_library(nnc_fuzz_array OBJECT array.cpp)
target_link_libraries(nnc_fuzz_array PUBLIC nnc_data)

# Makes nnc-fuzz-FORMAT from FORMAT.cpp; further arguments are its dependencies.
function(nnc_add_fuzzer format)
  add_executable(nnc-fuzz-${format} ${format}.cpp)
  target_link_libraries(nnc-fuzz-${format} PRIVATE nnc_fuzz_support ${ARGN})
endfunction()

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

nnc_add_fuzzer(net nnc_fuzz_model)
nnc_add_fuzzer(nnir nnc_fuzz_model)
nnc_add_fuzzer(onnx nnc_fuzz_model onnx_proto)
target_sources(nnc-fuzz-onnx PRIVATE onnx_mutator.cpp)
nnc_add_fuzzer(safetensors nnc_runtime)
nnc_add_fuzzer(npy nnc_fuzz_array)
nnc_add_fuzzer(idx nnc_fuzz_array)
