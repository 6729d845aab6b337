#include "capture/process/smaps.h"

#include <elf.h>

#include "base/match.h"
#include "base/units.h"
#include "capture/process/lines.h"

unsigned access_of_rights(const char *rights)
{
    if (strnlen(rights, 3) < 3)
        return 0;
    return (rights[0] == 'r' ? PF_R : 0) | (rights[1] == 'w' ? PF_W : 0) |
           (rights[2] == 'x' ? PF_X : 0);
}

/* Each begins with a line "START-END rw-p OFFSET DEVICE INODE PATH". */
struct error *smaps_parse(struct buffer *text, smaps_list *entries)
{
    for_each_line (line, text) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-' && rest > line)
            TRY(vec_push(entries, (struct smaps_entry){{start, strtoull(rest + 1, NULL, 16),
                                                        strtoull(skip_words(line, 2), NULL, 16),
                                                        skip_words(line, 5),
                                                        access_of_rights(skip_words(line, 1))}}));
        else if (entries->count > 0 && starts_with(line, "Rss:"))
            vec_last(entries)->resident_bytes = strtoull(skip_words(line, 1), NULL, 10) * KB;
    }
    return NULL;
}
