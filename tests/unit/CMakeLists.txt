pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC cli PkgConfig::CMOCKA)

# One program for each file: base/map_test.c is the target and the test base_map_test.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
foreach(source IN LISTS tests)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(name MATCHES "^api_")
    target_link_libraries(${name} PRIVATE api)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()

pkg_check_modules(FWNT REQUIRED IMPORTED_TARGET libfwnt)
target_link_libraries(formats_etl_xpress_test PRIVATE PkgConfig::FWNT)
