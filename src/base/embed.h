/* A file of the build as part of the binary. */
#pragma once

#include <stdint.h>

/*
 * Defines `name` as the file's bytes, followed by a null that its size leaves out. The assembler
 * reads the file, so a compiler cache cannot know when it has changed: the user of this macro
 * turns the cache off, with a comment near the top of its own source.
 */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n"                                                   \
            ".incbin \"" path "\"\n" #name "_end:\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))

#define EMBEDDED_SIZE(name) ((uintptr_t)name##_end - (uintptr_t)(name))
