# The libraries, for add_subdirectory, FetchContent and cmake --install, and a self-check for ctest.
# The Makefile is the main build, and takes the version and the sources from the same places.
cmake_minimum_required(VERSION 3.16)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/entreg/base.h)
file(STRINGS include/entreg/base.h VERSION REGEX "define ENTREG_VERSION ")
string(REGEX MATCH "[0-9.]+" VERSION "${VERSION}")
project(entreg VERSION ${VERSION} LANGUAGES C)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.c)
list(FILTER sources EXCLUDE REGEX "^src/build/")
set(urcu_sources ${sources})
list(FILTER urcu_sources INCLUDE REGEX "urcu\\.c$")
list(REMOVE_ITEM sources ${urcu_sources})

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(ENTREG_CHECKED "Catch misuse, in the library and in users' inline calls" OFF)
option(ENTREG_NO_SIMD "Leave out the AVX-512 code" OFF)
option(ENTREG_WITH_CK "Use Concurrency Kit if it is found (x86-64 only)" ON)
option(ENTREG_WITH_URCU "Build entreg::urcu if liburcu is found" ON)
option(ENTREG_INSTALL "Add the install rules" ${top_level})
option(ENTREG_SELF_CHECK "Build the self-check, which ctest runs" ${top_level})

if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

include(CheckCSourceCompiles)
include(GNUInstallDirs)

function(entreg_use_c11 name)
  set_target_properties(${name} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON)
  target_compile_options(${name} PRIVATE $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
endfunction()

# Adds the target `name`, known to users as entreg::`alias`.
function(entreg_library name alias)
  add_library(${name} ${ARGN})
  add_library(entreg::${alias} ALIAS ${name})
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${alias} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  entreg_use_c11(${name})
  target_include_directories(${name} PRIVATE src)
  target_compile_options(${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  if(WIN32 AND BUILD_SHARED_LIBS)
    target_compile_definitions(${name} PRIVATE "ENTREG_API=__declspec(dllexport)")
  endif()
endfunction()

# Sets `found` if src/build/probe_`name`.c builds with the libraries.
function(entreg_find found name libraries)
  separate_arguments(CMAKE_REQUIRED_LIBRARIES UNIX_COMMAND "${libraries}")
  check_c_source_compiles("#include \"${PROJECT_SOURCE_DIR}/src/build/probe_${name}.c\"" ${found})
endfunction()

entreg_library(entreg entreg ${sources})
set(libraries entreg)
target_include_directories(entreg PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

# Without this flag, Emscripten compiles atomics as plain loads and stores.
if(EMSCRIPTEN)
  target_compile_options(entreg PUBLIC -pthread)
  target_link_options(entreg PUBLIC -pthread)
endif()

if(ENTREG_NO_SIMD)
  target_compile_definitions(entreg PRIVATE ENTREG_NO_SIMD)
endif()

set(CHECKED_FLAGS "")
if(ENTREG_CHECKED)
  set(CHECKED_FLAGS -DENTREG_CHECKED)
  target_compile_definitions(entreg PUBLIC ENTREG_CHECKED)
endif()

set(CK_LIBS "")
if(ENTREG_WITH_CK)
  entreg_find(ENTREG_FOUND_CK ck -lck)
endif()
if(ENTREG_WITH_CK AND ENTREG_FOUND_CK)
  set(CK_LIBS -lck)
  target_compile_definitions(entreg PRIVATE ENTREG_WITH_CK)
  target_link_libraries(entreg PRIVATE ck)
else()
  message(STATUS "entreg: without Concurrency Kit, the default reclaimer is the C11 one")
endif()

set(URCU_LIBS "-lurcu-memb -lurcu-common")
if(ENTREG_WITH_URCU)
  entreg_find(ENTREG_FOUND_URCU urcu "${URCU_LIBS} -pthread")
endif()
if(ENTREG_WITH_URCU AND ENTREG_FOUND_URCU)
  entreg_library(entreg-urcu urcu ${urcu_sources})
  list(APPEND libraries entreg-urcu)
  target_link_libraries(entreg-urcu PUBLIC entreg PRIVATE urcu-memb urcu-common -pthread)
else()
  message(STATUS "entreg: without liburcu, entreg::urcu is left out")
endif()

if(ENTREG_SELF_CHECK)
  enable_testing()
  add_subdirectory(tests/self_check)
endif()

if(ENTREG_INSTALL)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/entreg")
  install(DIRECTORY include/entreg DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY src/debuggers/ DESTINATION "${CMAKE_INSTALL_DATADIR}/entreg")
  install(TARGETS ${libraries} EXPORT entreg)
  install(EXPORT entreg NAMESPACE entreg:: FILE entregTargets.cmake DESTINATION "${package}")
  install(FILES src/build/entregConfig.cmake DESTINATION "${package}")

  set(MAJOR ${PROJECT_VERSION_MAJOR})
  set(POINTER_BYTES ${CMAKE_SIZEOF_VOID_P})
  configure_file(src/build/entregConfigVersion.cmake.in entregConfigVersion.cmake @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/entregConfigVersion.cmake" DESTINATION "${package}")

  foreach(folder LIBDIR INCLUDEDIR)
    set(PC_${folder} "${CMAKE_INSTALL_${folder}}")
    if(NOT IS_ABSOLUTE "${PC_${folder}}")
      string(PREPEND PC_${folder} [[${prefix}/]])
    endif()
  endforeach()
  # With only static libraries, plain pkg-config --libs must name their dependencies too.
  set(PC_NEEDS "")
  set(PC_URCU_NEEDS "")
  if(NOT BUILD_SHARED_LIBS)
    set(PC_NEEDS "${CK_LIBS}")
    set(PC_URCU_NEEDS "${URCU_LIBS} -pthread")
  endif()
  # The prefix is filled in last, since cmake --install --prefix can still change it. It may then be
  # relative, or empty for the root.
  set(PREFIX [[@entreg_prefix@]])
  install(CODE [[get_filename_component(entreg_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)]])
  foreach(name ${libraries})
    set(pc "${PROJECT_BINARY_DIR}/${name}.pc")
    configure_file(src/build/${name}.pc.in "${pc}.in" @ONLY)
    install(CODE "configure_file([[${pc}.in]] [[${pc}]] @ONLY)")
    install(FILES "${pc}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  endforeach()
endif()
