# The daemon. It is no part of the C library, which therefore needs none of its libraries.
pkg_check_modules(WATCH_LIBRARIES REQUIRED IMPORTED_TARGET libevent_extra libevent_core yaml-0.1)

file(GLOB_RECURSE watch_sources CONFIGURE_DEPENDS *.c)
add_library(watch STATIC ${watch_sources})
target_link_libraries(watch PUBLIC core)

if(CLRLENS_STATIC AND HAVE_STATIC_LIBRARIES AND NOT CLRLENS_SANITIZE)
  target_include_directories(watch SYSTEM PRIVATE ${WATCH_LIBRARIES_INCLUDE_DIRS})
  target_link_libraries(watch PUBLIC ${WATCH_LIBRARIES_STATIC_LDFLAGS})
  # Only libevent's client looks up names, which would take glibc's shared libraries.
  foreach(lookup getaddrinfo getprotobynumber getservbyname)
    target_link_libraries(watch PUBLIC -Wl,--wrap=${lookup},--defsym=__wrap_${lookup}=abort)
  endforeach()
else()
  target_link_libraries(watch PUBLIC PkgConfig::WATCH_LIBRARIES)
endif()
