find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json 3 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc_data STATIC ${sources})
target_include_directories(nnc_data PUBLIC ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(nnc_data
  PUBLIC nnc_runtime fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json ICU::uc JPEG::JPEG PNG::PNG ZLIB::ZLIB
          ${CSV_LIBRARY} ${EXIF_LIBRARY})
# A seed gives the same augmentation whether or not the target has fused multiply-add.
target_compile_options(nnc_data PRIVATE -ffp-contract=off)
# At -O2, GCC 12 would vectorize no loop of unknown length.
target_compile_options(nnc_data PRIVATE -ftree-vectorize)
