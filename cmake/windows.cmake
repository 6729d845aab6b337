# What `core` is made of on Windows. CLRLENS_DLLS is a conda environment for win-64.

set(linux_only "_linux\\.c$" "/src/watch/" "/src/capture/(agent|lttng|perf|snapshot)/"
               "/src/snapshot/(footprint|state)/")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/cli/commands.def)
file(STRINGS src/cli/commands.def commands REGEX "^LINUX_COMMAND")
list(TRANSFORM commands REPLACE "LINUX_COMMAND\\((.*)\\)" "/src/cli/commands/\\1\\\\.c$")
list(JOIN linux_only "|" other_systems_files)
list(JOIN commands "|" linux_commands)
string(APPEND other_systems_files "|${linux_commands}")

# These headers of the building machine's packages hold nothing of Linux.
set(headers ${PROJECT_BINARY_DIR}/headers)
foreach(header elf.h bits/auxv.h sys/queue.h expat.h expat_external.h xxhash.h)
  file(GLOB found /usr/include/${header} /usr/include/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu/${header})
  configure_file(${found} ${headers}/${header} COPYONLY)
endforeach()
execute_process(COMMAND cc ${PROJECT_SOURCE_DIR}/cmake/character_runs.c -lutf8proc -o character_runs
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
execute_process(COMMAND ${PROJECT_BINARY_DIR}/character_runs OUTPUT_VARIABLE runs RESULT_VARIABLE failure)
if(failure)
  message(FATAL_ERROR "cmake/character_runs.c needs this machine's own compiler, and utf8proc.")
endif()
file(GENERATE OUTPUT ${headers}/character_runs.def CONTENT "${runs}")

include_directories(src/base/windows)
include_directories(SYSTEM ${headers} ${CLRLENS_DLLS}/Library/include)
add_compile_definitions(_WIN32_WINNT=0x0a00 XXH_INLINE_ALL)
add_compile_options("SHELL:-include posix.h")

set(dlls sqlite3.dll libexpat.dll vcruntime140.dll)
list(TRANSFORM dlls PREPEND ${CLRLENS_DLLS}/Library/bin/)
file(COPY ${dlls} DESTINATION ${PROJECT_BINARY_DIR})
set(libraries -static -Wl,--stack,8388608,--no-insert-timestamp -L${PROJECT_BINARY_DIR}
              -Wl,-Bdynamic,-l:sqlite3.dll,-l:libexpat.dll,-Bstatic z pthread supc++
              advapi32 bcrypt ntdll shell32 tdh ws2_32)
