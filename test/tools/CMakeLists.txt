add_library(nnc_test_tool STATIC tool.cpp)
target_link_libraries(nnc_test_tool PUBLIC nnc_driver)

add_executable(nnc-interpret interpret.cpp)
add_executable(nnc-gradcheck gradcheck.cpp)
add_executable(nnc-check check.cpp guarded_buffer.cpp harness.cpp wild_data.cpp remote_program.cpp)
foreach(tool nnc-interpret nnc-gradcheck nnc-check)
  target_link_libraries(${tool} PRIVATE nnc_test_tool)
endforeach()

# nnc as it is built where MPI is missing.
set(main ${PROJECT_SOURCE_DIR}/compiler/driver/main)
add_executable(nnc-without-mpi ${main}/main.cpp ${main}/without_mpi.cpp)
target_link_libraries(nnc-without-mpi PRIVATE nnc_driver)
