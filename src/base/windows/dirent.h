/* Listing a directory. */
#pragma once

enum {
    DT_UNKNOWN,
    DT_LNK
};

struct dirent {
    unsigned char d_type;
    char d_name[3 * 260];
};

typedef struct directory DIR;

/* Takes over the descriptor, unless it fails. */
DIR *fdopendir(int fd);
struct dirent *readdir(DIR *directory);
int closedir(DIR *directory);
