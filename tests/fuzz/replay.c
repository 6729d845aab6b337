/* In place of libFuzzer: gives a target each file that is named, under the same limits. */
#include <stdio.h>

#include "base/file.h"
#include "support/fuzz.h"

/* The driver of ASan, which reports an allocation above the limit as it does any other fault. */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
const char *__asan_default_options(void)  /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
{
    return "max_allocation_size_mb=64";
}

int main(int argc, char **argv)
{
    is_replay = true;
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        CLEANUP(buffer_deinit) struct buffer contents = {0};

        fprintf(stderr, "%s\n", argv[i]);
        must(read_file(argv[i], SIZE_MAX, &contents));
        CLEANUP(free_pointer) uint8_t *exact = malloc(MAX(contents.size, 1));
        memcpy(exact, buffer_string(&contents), contents.size);
        LLVMFuzzerTestOneInput(exact, contents.size);
    }
    return 0;
}
