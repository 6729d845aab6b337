# The library that is loaded into the target. It never has sanitizers, whatever clrlens has.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(shared base/buffer.c formats/nettrace/writer.c formats/nettrace/write_block.c
           formats/nettrace/write_type.c)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/)

add_library(agent MODULE ${sources} ${shared})
set_target_properties(agent PROPERTIES OUTPUT_NAME clrlens-agent C_VISIBILITY_PRESET hidden
                                       LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(agent PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The stand-ins for malloc, which stay in the process. hooks_library.c embeds them.
add_library(hooks MODULE hooks/hooks.c)
set_target_properties(hooks PROPERTIES OUTPUT_NAME clrlens-malloc C_VISIBILITY_PRESET hidden)
target_include_directories(hooks PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(hooks PRIVATE -fno-builtin -fno-plt)
target_link_options(hooks PRIVATE LINKER:-z,nodelete)
set(hooks_image ${CMAKE_CURRENT_BINARY_DIR}/libclrlens-malloc.so)
set_source_files_properties(hooks_library.c PROPERTIES OBJECT_DEPENDS ${hooks_image}
                            COMPILE_DEFINITIONS HOOKS_FILE="${hooks_image}")
add_dependencies(agent hooks)

# Both are linked with no C library, and so ask for no version of any symbol: they take them from
# the library that the target has, an old glibc or musl. The two macros would select newer symbols.
foreach(library agent hooks)
  target_compile_options(${library} PRIVATE -O2 -fno-sanitize=all -ffunction-sections
                         -fdata-sections -U_FILE_OFFSET_BITS -U_FORTIFY_SOURCE)
  # An assertion in a shared header must never abort the target.
  target_compile_definitions(${library} PRIVATE NDEBUG)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    target_compile_options(${library} PRIVATE -mno-outline-atomics)
  endif()
  target_link_options(${library} PRIVATE -nostdlib -fno-sanitize=all
                      LINKER:--gc-sections,--strip-debug,--build-id,-z,now,-z,relro,-z,noexecstack)
endforeach()
target_link_options(agent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# src/capture/agent/image.c embeds it.
set(image ${CMAKE_CURRENT_BINARY_DIR}/libclrlens-agent.so)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/capture/agent/image.c TARGET_DIRECTORY core
                            PROPERTIES OBJECT_DEPENDS ${image}
                                       COMPILE_DEFINITIONS AGENT_FILE="${image}")
add_dependencies(core agent)

# For tests and fuzzers: the same sources, but with the C library's allocator and with sanitizers.
list(FILTER sources EXCLUDE REGEX "/memory\\.c$")
add_library(agent_parts STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(agent_parts INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(agent_parts PUBLIC core)
add_dependencies(agent_parts hooks)
set(agent_sources ${sources} ${shared} PARENT_SCOPE)
