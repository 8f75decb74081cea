file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
if(FEEDLINE_SANITIZE MATCHES fuzzer)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_executable(feedline_fuzz ${fuzz_sources})
  target_link_libraries(feedline_fuzz PRIVATE feedline_engine ${libfuzzer})
  return()
endif()
list(FILTER fuzz_sources EXCLUDE REGEX libfuzzer.cc)

find_package(GTest REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
add_executable(feedline_tests ${test_sources} ${fuzz_sources})
target_link_libraries(feedline_tests PRIVATE feedline_engine GTest::gtest)
# The time goes to the engine, so optimising the tests would only slow the build.
target_compile_options(feedline_tests PRIVATE -O0)
target_compile_definitions(feedline_tests PRIVATE
  FEEDLINE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(FEEDLINE_SANITIZE)
  target_compile_definitions(feedline_tests PRIVATE FEEDLINE_SANITIZED)
endif()

# Shards keep every core busy to the end.
foreach(shard RANGE 5)
  add_test(NAME engine_${shard} COMMAND feedline_tests --gtest_brief=1)
  set_tests_properties(engine_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=6;GTEST_SHARD_INDEX=${shard}")
endforeach()

if(FEEDLINE_LIBRARY)
  add_test(NAME installed_example COMMAND ${CMAKE_COMMAND}
    -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed_example
    -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/cpp -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_example.cmake)
endif()
