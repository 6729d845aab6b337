cmake_minimum_required(VERSION 3.18)
project(clrlens VERSION 0.3.0 LANGUAGES C)

option(CLRLENS_TESTS "Build the unit tests" OFF)
option(CLRLENS_SANITIZE "Build with ASan and UBSan, or if it is 'thread' with TSan" OFF)
option(CLRLENS_FUZZ "Build the fuzzers; see scripts/fuzz" OFF)
option(CLRLENS_STATIC "Link statically where the libraries allow it" ON)
option(CLRLENS_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_DEBUG "-Og -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
# The same bytes from every checkout, and the same results on every processor.
add_compile_options($<$<CONFIG:Release>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.>)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fsigned-char -ffp-contract=off)
endif()
if(CLRLENS_WERROR)
  add_compile_options(-Werror)
endif()

# Sets `libraries`, and `other_systems_files` to a pattern for the sources that are left out.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
include(cmake/${system}.cmake)

# Everything but the command line and the C API. It never prints and never exits.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(api|cli|watch)/|${other_systems_files}")
add_library(core STATIC ${core_sources})
# The program and the shared library are made of the same objects.
set_target_properties(core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(core PUBLIC src)
target_compile_definitions(core PUBLIC CLRLENS_VERSION="${PROJECT_VERSION}")
target_link_libraries(core PUBLIC ${libraries})
if(CLRLENS_SANITIZE)
  if(CLRLENS_SANITIZE STREQUAL thread)
    set(sanitizers -fsanitize=thread)
  else()
    set(sanitizers -fsanitize=address,undefined)
    set_source_files_properties(src/base/arena.c PROPERTIES COMPILE_DEFINITIONS CLRLENS_SANITIZE)
  endif()
  target_compile_options(core PUBLIC ${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(core PUBLIC ${sanitizers})
endif()

set(viewer ${PROJECT_SOURCE_DIR}/web/dist/viewer.html)
set_source_files_properties(src/output/html/page.c PROPERTIES OBJECT_DEPENDS ${viewer}
                            COMPILE_DEFINITIONS VIEWER_FILE="${viewer}")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/main\\.c$|${other_systems_files}")
add_library(cli STATIC ${cli_sources})
target_link_libraries(cli PUBLIC $<TARGET_NAME_IF_EXISTS:watch> core)

add_executable(clrlens src/cli/main.c)
target_link_libraries(clrlens PRIVATE cli)
# The map tells scripts/package whose licences apply.
target_link_options(clrlens PRIVATE $<$<CONFIG:Release>:LINKER:-Map=clrlens.map>)
if(WIN32)
  return()
endif()

include(cmake/install.cmake)
add_subdirectory(agent)
add_subdirectory(dac)
add_subdirectory(src/watch)
add_subdirectory(src/api)

add_executable(drain EXCLUDE_FROM_ALL bench/drain.c)
target_link_libraries(drain PRIVATE core)

if(CLRLENS_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(CLRLENS_TESTS OR CLRLENS_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
