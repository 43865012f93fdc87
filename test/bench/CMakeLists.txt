# The benchmarks link this with each network. Building it here keeps it free of warnings.
add_library(nnc_bench_worker OBJECT worker.c)
target_link_libraries(nnc_bench_worker PRIVATE nnc_runtime)

add_executable(nnc-time-calls time_calls.c)
target_link_libraries(nnc-time-calls PRIVATE nnc_runtime ${CMAKE_DL_LIBS})
