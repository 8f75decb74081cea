# Builds against an installed Feedline:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix> && cmake --build build && build/resume
cmake_minimum_required(VERSION 3.22)
project(FeedlineExample LANGUAGES CXX)

find_package(Feedline REQUIRED)
add_executable(resume resume.cc)
target_link_libraries(resume PRIVATE Feedline::feedline)
