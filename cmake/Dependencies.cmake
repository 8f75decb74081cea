# Finds the system libraries as the target feedline_dependencies, or names all that are missing.

find_package(Threads REQUIRED)
add_library(feedline_dependencies INTERFACE)
target_link_libraries(feedline_dependencies INTERFACE Threads::Threads)
set(missing_names "")
set(missing_packages "")

# Plain searches for a header and a library work alike everywhere: only some of these projects
# install a CMake package, and only some a pkg-config file.
macro(feedline_require name debian_package header)
  find_path(${name}_INCLUDE_DIR ${header})
  set(found ${${name}_INCLUDE_DIR})
  if(found AND ${ARGC} GREATER 3)
    find_library(${name}_LIBRARY ${ARGN})
    set(found ${${name}_LIBRARY})
    if(found)
      target_link_libraries(feedline_dependencies INTERFACE ${found})
    endif()
  endif()
  if(found)
    target_include_directories(feedline_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
  else()
    list(APPEND missing_names ${name})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

feedline_require(Highway libhwy-dev hwy/highway.h hwy)
feedline_require(fmt libfmt-dev fmt/core.h fmt)
feedline_require(ISA-L libisal-dev isa-l/crc.h isal)
feedline_require(xxHash libxxhash-dev xxhash.h xxhash)
feedline_require(Random123 librandom123-dev Random123/philox.h)

if(missing_names)
  list(JOIN missing_names ", " missing_names)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR
    "Feedline needs these system libraries, which were not found: ${missing_names}.\n"
    "On Debian or Ubuntu:\n  sudo apt-get install ${missing_packages}\n")
endif()
