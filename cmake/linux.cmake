# What `core` is made of on Linux.

set(other_systems_files "_windows\\.c$")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  expat jansson libdw libutf8proc libxxhash sqlite3 zlib)

# A static program can be copied into any container. Sanitisers need a dynamic one.
set(libraries PkgConfig::LIBRARIES)
if(CLRLENS_STATIC AND NOT CLRLENS_SANITIZE)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES -static ${LIBRARIES_STATIC_LDFLAGS})
  check_c_source_compiles("int main(void) { return 0; }" HAVE_STATIC_LIBRARIES)
  if(HAVE_STATIC_LIBRARIES)
    # SQLite's extensions are off, but its mention of dlopen would draw a warning from glibc.
    set(libraries ${CMAKE_REQUIRED_LIBRARIES} -Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort)
    include_directories(SYSTEM ${LIBRARIES_INCLUDE_DIRS})
  else()
    message(WARNING "A static library is missing, so clrlens will need shared ones to run.")
  endif()
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()
list(APPEND libraries Threads::Threads iberty m)
