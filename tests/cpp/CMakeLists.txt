find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cc fuzz/*.cc)
add_executable(feedline_tests ${test_sources})
target_link_libraries(feedline_tests PRIVATE feedline_engine GTest::gtest)
# The time goes to the engine, so optimising the tests would only slow the build.
target_compile_options(feedline_tests PRIVATE -O0)
target_compile_definitions(feedline_tests PRIVATE
  FEEDLINE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

add_test(NAME conformance COMMAND feedline_tests --gtest_brief=1 --gtest_filter=*Conformance*)
add_test(NAME engine COMMAND feedline_tests --gtest_brief=1 --gtest_filter=-*Conformance*)

if(FEEDLINE_LIBRARY)
  add_test(NAME installed_example COMMAND ${CMAKE_COMMAND}
    -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed_example
    -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/cpp -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_example.cmake)
endif()
