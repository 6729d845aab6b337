# The helper that runs the DAC. Like the agent it asks for no version of any symbol, so it runs with
# the C library of whichever dynamic loader starts it: the target's, or this machine's.
file(GLOB sources CONFIGURE_DEPENDS *.c)

add_library(dac MODULE ${sources})
set_target_properties(dac PROPERTIES OUTPUT_NAME clrlens-dac C_VISIBILITY_PRESET hidden)
target_include_directories(dac PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(dac PRIVATE -O2 -fno-sanitize=all -fno-stack-protector -U_FILE_OFFSET_BITS
                                   -U_FORTIFY_SOURCE)
# It names only libdl, which is empty or old, and brings in the C library. musl knows that name too.
target_link_options(dac PRIVATE -nostdlib -fno-sanitize=all -l:Scrt1.o
                    LINKER:--no-as-needed -l:libdl.so.2
                    LINKER:--entry=_start,--strip-debug,--build-id,-z,now,-z,relro,-z,noexecstack)

# src/snapshot/dac_process_linux.c embeds it.
set(image ${CMAKE_CURRENT_BINARY_DIR}/libclrlens-dac.so)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/snapshot/dac_process_linux.c
                            TARGET_DIRECTORY core
                            PROPERTIES OBJECT_DEPENDS ${image}
                                       COMPILE_DEFINITIONS HELPER_FILE="${image}")
add_dependencies(core dac)
