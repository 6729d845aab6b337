# libclrlens: the API, and those of the core's objects that it leads to.
include(GNUInstallDirs)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(api OBJECT ${sources})
set_target_properties(api PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(api PUBLIC core)

# The core may be set to link statically, so it is named here as a file.
set(library_modules expat libutf8proc libxxhash zlib)
pkg_check_modules(API_LIBRARIES REQUIRED IMPORTED_TARGET ${library_modules})
add_library(shared_library SHARED $<TARGET_OBJECTS:api>)
add_dependencies(shared_library core)
target_link_libraries(shared_library PRIVATE $<TARGET_FILE:core> PkgConfig::API_LIBRARIES
                                             Threads::Threads iberty m)
# It cannot be unloaded, since a thread of its own may be waiting for a cleanup helper.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(shared_library PRIVATE $<TARGET_PROPERTY:core,INTERFACE_LINK_OPTIONS>
                    LINKER:--version-script=${exports},--no-undefined-version,--as-needed
                    LINKER:--gc-sections,-z,nodelete,-z,now,-z,relro,-z,noexecstack)
target_link_options(shared_library PRIVATE $<$<CONFIG:Release>:LINKER:-Map=libclrlens.map>)
if(NOT CLRLENS_SANITIZE)
  target_link_options(shared_library PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(shared_library PROPERTIES OUTPUT_NAME clrlens LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION 0)

# One object whose other symbols are local, so that none clashes with the host's.
# In a cross-build, only the compiler's flags lead to libiberty.
separate_arguments(compiler_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
add_custom_command(OUTPUT libclrlens.a
  COMMAND ${CMAKE_C_COMPILER} ${compiler_flags} -r -nostdlib -o clrlens.o $<TARGET_OBJECTS:api>
          $<TARGET_FILE:core> -liberty
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=clrlens_* clrlens.o
  COMMAND ${CMAKE_AR} rcsD libclrlens.a clrlens.o
  DEPENDS api $<TARGET_OBJECTS:api> core COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(library ALL DEPENDS shared_library libclrlens.a)

# Its paths are relative, so that it holds for whichever prefix is chosen at installation.
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH prefix_from_pc ${pc_folder} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH headers_from_pc ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN library_modules " " library_modules_text)
configure_file(clrlens.pc.in clrlens.pc @ONLY)

# Only the linters and the editors need this. The tests build them against an installed library.
file(GLOB hosts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c
     ${PROJECT_SOURCE_DIR}/tests/library/probe/*.c)
add_library(hosts OBJECT EXCLUDE_FROM_ALL ${hosts})
target_include_directories(hosts PRIVATE ${PROJECT_SOURCE_DIR}/include)

install(TARGETS shared_library LIBRARY COMPONENT library NAMELINK_COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libclrlens.a TYPE LIB COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clrlens.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/clrlens TYPE INCLUDE COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples TYPE DOC COMPONENT development)
