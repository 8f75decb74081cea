# The shared library, and the CMake package that gives it to users as Feedline::feedline.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(feedline SHARED)
add_library(Feedline::feedline ALIAS feedline)
target_link_libraries(feedline PRIVATE feedline_engine)
target_compile_features(feedline PUBLIC cxx_std_20)
target_include_directories(feedline PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(feedline PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Feedline)
write_basic_package_version_file(FeedlineConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS feedline EXPORT Feedline COMPONENT library)
install(DIRECTORY include/feedline TYPE INCLUDE COMPONENT library)
install(EXPORT Feedline NAMESPACE Feedline:: FILE FeedlineConfig.cmake DESTINATION ${package_dir}
        COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/FeedlineConfigVersion.cmake DESTINATION ${package_dir}
        COMPONENT library)
