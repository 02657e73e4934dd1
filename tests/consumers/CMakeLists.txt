cmake_minimum_required(VERSION 3.21)
project(consumer C CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(sheaf 0.1 REQUIRED)

add_executable(c-consumer main.c)
target_link_libraries(c-consumer PRIVATE sheaf::sheaf)
add_executable(cpp-consumer main.cpp)
target_link_libraries(cpp-consumer PRIVATE sheaf::sheaf)

# A bundle: the program, and the library under the name by which the program loads it.
install(TARGETS c-consumer DESTINATION bin)
install(IMPORTED_RUNTIME_ARTIFACTS sheaf::sheaf DESTINATION lib)

if(TARGET sheaf::fortran)
  enable_language(Fortran)
  add_executable(fortran-consumer main.f90)
  target_link_libraries(fortran-consumer PRIVATE sheaf::fortran)
endif()
