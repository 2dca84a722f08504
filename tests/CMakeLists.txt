pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

file(GLOB sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit-tests ${sources} ../host/cmd/cluster/link.c)
set_target_properties(unit-tests PROPERTIES C_EXTENSIONS ON)
target_compile_definitions(unit-tests PRIVATE BUILD_DIR="${CMAKE_BINARY_DIR}")
target_link_libraries(unit-tests host_testkit host_policy host_report host_net PkgConfig::criterion)

add_test(NAME unit COMMAND unit-tests)
# Without these options, Criterion passes a test that leaks or has undefined behaviour.
set_tests_properties(
  unit PROPERTIES TIMEOUT 300 FAIL_REGULAR_EXPRESSION "Tested: 0 |LeakSanitizer"
                  ENVIRONMENT "ASAN_OPTIONS=abort_on_error=1;UBSAN_OPTIONS=halt_on_error=1")

add_executable(bench-million bench/million.c)
target_link_libraries(bench-million host_app)

# Without SWARMTEST_FUZZ it is only compiled, so that the linters see it.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(name job_read job_write link updates)
  list(APPEND sources ../host/cmd/cluster/${name}.c)
endforeach()
if(SWARMTEST_FUZZ)
  add_executable(fuzz ${sources})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz OBJECT EXCLUDE_FROM_ALL ${sources})
endif()
target_compile_definitions(fuzz PRIVATE SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz")
target_link_libraries(fuzz host_testkit host_app PkgConfig::zstd)
