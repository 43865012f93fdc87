find_package(Boost REQUIRED COMPONENTS program_options)
find_package(PNG REQUIRED)

nnc_add_component(driver . nnc_compile nnc_check nnc_export nnc_quantizer nnc_runtime nnc_data
  Boost::program_options PNG::PNG)
file(GLOB sources CONFIGURE_DEPENDS cluster/*.cpp commands/*.cpp pictures/*.cpp training/*.cpp)
target_sources(nnc_driver PRIVATE ${sources})
target_compile_definitions(nnc_driver PRIVATE NNC_VERSION="${PROJECT_VERSION}")

add_library(nnc_without_mpi OBJECT main/without_mpi.cpp)
target_link_libraries(nnc_without_mpi PRIVATE nnc_driver)

add_executable(nnc main/main.cpp)
target_link_libraries(nnc PRIVATE nnc_driver)
if(NNC_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(MPI_C_FOUND)
  target_sources(nnc PRIVATE main/with_mpi.cpp)
  target_compile_definitions(nnc PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(nnc PRIVATE MPI::MPI_C)
  set_property(GLOBAL PROPERTY NNC_MPIEXEC ${MPIEXEC_EXECUTABLE})
else()
  target_link_libraries(nnc PRIVATE nnc_without_mpi)
endif()

add_executable(nnc-manual main/manual.cpp)
target_link_libraries(nnc-manual PRIVATE nnc_driver nnc_without_mpi)
target_compile_definitions(nnc-manual PRIVATE NNC_VERSION="${PROJECT_VERSION}")
