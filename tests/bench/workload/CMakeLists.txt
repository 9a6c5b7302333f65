cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 89-real 90-real CACHE STRING "The GPUs to build for")
project(work LANGUAGES CXX CUDA)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

file(GLOB kernels src/small/*.cu src/heavy/*.cu)
add_library(ops STATIC ${kernels})
target_include_directories(ops PUBLIC include)

add_library(linked STATIC src/linked/activate.cu src/linked/curves.cu)
target_include_directories(linked PUBLIC include)
set_target_properties(linked PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

foreach(name clamp gate matvec)
  add_library(${name} STATIC src/alone/${name}.cu)
  target_include_directories(${name} PUBLIC include)
endforeach()

file(GLOB small src/small/*.cu src/more/*.cu)
add_library(small STATIC EXCLUDE_FROM_ALL ${small})
target_include_directories(small PUBLIC include)

set_target_properties(ops linked clamp gate matvec small PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(check main.cpp)
target_include_directories(check SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(check PRIVATE ops linked clamp gate matvec)
