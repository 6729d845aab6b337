/* Runs on the machine that builds, and prints the table of src/base/characters_windows.c. */
#include <stdio.h>
#include <utf8proc.h>

int main(void)
{
    int to_lower = 0, width = -1;

    for (int character = 0; character <= 0x10ffff; character++) {
        if (utf8proc_tolower(character) - character == to_lower &&
            utf8proc_charwidth(character) == width)
            continue;
        to_lower = utf8proc_tolower(character) - character;
        width = utf8proc_charwidth(character);
        printf("{0x%x, %d, %d},\n", (unsigned)character, to_lower, width);
    }
    return 0;
}
