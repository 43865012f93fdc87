# The extension module of the Python package. It holds the compiler, the command and the runtime.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# A domain of its own keeps its translation of exceptions away from other modules.
nanobind_add_module(_native NB_DOMAIN nnc NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE nnc_driver nnc_without_mpi onnx_proto)
target_compile_definitions(_native PRIVATE NNC_VERSION="${PROJECT_VERSION}")
# Other modules of the process may bring another LLVM, so this one's symbols stay hidden.
target_link_options(_native PRIVATE
  LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
install(TARGETS _native DESTINATION ${SKBUILD_PLATLIB_DIR}/nnc)
