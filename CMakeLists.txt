cmake_minimum_required(VERSION 3.22)
file(STRINGS python/feedline/__init__.py version_line REGEX "^__version__ = ")
string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" version "${version_line}")
project(Feedline VERSION ${version} LANGUAGES CXX)

option(FEEDLINE_LIBRARY "Build and install the C++ library" ON)
option(FEEDLINE_PYTHON "Build the Python extension" OFF)
option(FEEDLINE_TESTS "Build the C++ tests" OFF)
option(FEEDLINE_WERROR "Treat warnings as errors" OFF)
set(FEEDLINE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The standard headers take most of a file's time, so joining files makes a full build much quicker.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

include(cmake/Dependencies.cmake)

if(FEEDLINE_SANITIZE)
  add_compile_options(-fsanitize=${FEEDLINE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FEEDLINE_SANITIZE})
endif()

add_library(feedline_warnings INTERFACE)
target_compile_options(feedline_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${FEEDLINE_WERROR}>:-Werror>)

# Ops and stages register themselves, so the engine is linked as objects: a linker would leave
# them in an archive.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cc)
add_library(feedline_engine OBJECT ${engine_sources})
target_include_directories(feedline_engine PUBLIC include src)
target_link_libraries(feedline_engine PUBLIC feedline_dependencies feedline_warnings)
# A fused multiply-add rounds differently, and only some machines have one. The other two flags
# change no value, and let more loops be vectorised.
target_compile_options(feedline_engine PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Or its own calls of public functions would go through the PLT, and never be inlined.
target_compile_options(feedline_engine PRIVATE -fno-semantic-interposition)
# Each target costs build time, and SSSE3 gains little over the baseline.
target_compile_definitions(feedline_engine PUBLIC "HWY_DISABLED_TARGETS=HWY_SSSE3")

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES xxhash)
check_cxx_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h FEEDLINE_XXH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
if(FEEDLINE_XXH_DISPATCH)
  target_compile_definitions(feedline_engine PRIVATE FEEDLINE_XXH_DISPATCH)
endif()

# Highway compiles a file once for each target by including it again, so it must stand alone.
foreach(source IN LISTS engine_sources)
  file(STRINGS ${source} per_target REGEX "^#define HWY_TARGET_INCLUDE")
  if(per_target)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()

if(FEEDLINE_LIBRARY)
  include(cmake/Library.cmake)
endif()
if(FEEDLINE_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(FEEDLINE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
