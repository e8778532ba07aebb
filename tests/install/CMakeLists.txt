# A user's project, which gets entreg by the route that ROUTE names.
cmake_minimum_required(VERSION 3.16)
project(user C)

if(ROUTE STREQUAL "find_package")
  find_package(entreg ${WANTED} REQUIRED)
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(entreg GIT_REPOSITORY "${FROM}" GIT_TAG main)
  FetchContent_MakeAvailable(entreg)
else()
  add_subdirectory("${FROM}" entreg)
endif()

find_package(Threads REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE entreg::entreg Threads::Threads)

if(TARGET entreg::urcu)
  add_executable(user-urcu user.c)
  target_compile_definitions(user-urcu PRIVATE USE_URCU)
  target_link_libraries(user-urcu PRIVATE entreg::urcu Threads::Threads)
endif()
