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
  if(name MATCHES "^agent_")
    target_link_libraries(${name} PRIVATE agent_parts)
  endif()
  target_link_libraries(${name} PRIVATE test_support)
  if(name MATCHES "^api_")
    target_link_libraries(${name} PRIVATE api)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()

# The agent's threads need so little else that every build can have them under ThreadSanitizer.
add_executable(agent_races_test agent/threads_test.c ${agent_sources})
target_include_directories(agent_races_test PRIVATE . ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_options(agent_races_test PRIVATE -fsanitize=thread)
target_link_libraries(agent_races_test PRIVATE PkgConfig::CMOCKA -fsanitize=thread)
add_test(NAME agent_races_test COMMAND setarch --addr-no-randomize $<TARGET_FILE:agent_races_test>)
set_tests_properties(agent_races_test PROPERTIES TIMEOUT 120)

pkg_check_modules(FWNT REQUIRED IMPORTED_TARGET libfwnt)
target_link_libraries(formats_etl_xpress_test PRIVATE PkgConfig::FWNT)
