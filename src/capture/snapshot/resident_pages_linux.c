#include "capture/snapshot/resident_pages.h"

#include <fcntl.h>

#include "capture/process/smaps.h"

/* Of an entry in /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)

enum {
    BATCH = 4096
};

struct filling {
    struct page_set *pages;
    struct page_area *area;
    int pagemap;
    uint64_t missing_bytes;
};

/* Adds those whose bits of these two are the wanted ones. */
static struct error *add_pages(struct filling *filling, uint64_t wanted)
{
    const struct memory_mapping *mapping = &filling->area->mapping;
    uint64_t size = filling->pages->page_size, entries[BATCH];

    for (uint64_t at = mapping->start; at < mapping->end && filling->missing_bytes > 0;) {
        size_t count = MIN(BATCH, (mapping->end - at) / size);
        ssize_t got = pread(filling->pagemap, entries, count * sizeof(*entries),
                            (off_t)(at / size * sizeof(*entries)));
        bool is_known = got == (ssize_t)(count * sizeof(*entries));
        for (size_t i = 0; i < count && filling->missing_bytes > 0; i++, at += size) {
            if (is_known && (entries[i] & (PAGE_IS_PRESENT | PAGE_IS_EXCLUSIVE)) != wanted)
                continue;
            TRY(page_set_add(filling->pages, filling->area, at));
            filling->missing_bytes = excess(filling->missing_bytes, size);
        }
    }
    return NULL;
}

/*
 * The page of zeroes, which stands in for memory that has only been read, is present but not
 * resident. So pages that may be that one come last, and only until the size is reached. Without a
 * pagemap, as in a sandbox, a mapping is taken to be resident from its start on.
 */
struct error *resident_pages_read(pid_t pid, struct page_set *pages)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(vec_deinit) smaps_list entries = {0};
    CLEANUP(close_fd) int pagemap = open(proc_path(pid, "pagemap").text, O_RDONLY | O_CLOEXEC);

    pages->page_size = (uint64_t)getpagesize();
    TRY(process_read_file(pid, "smaps", &text));
    TRY(smaps_parse(&text, &entries));
    vec_for_each (entry, &entries) {
        struct filling filling = {pages, NULL, pagemap, entry->resident_bytes};
        TRY(page_set_add_area(pages, entry->mapping, &filling.area));
        if (!filling.area)
            continue;
        TRY(add_pages(&filling, PAGE_IS_PRESENT | PAGE_IS_EXCLUSIVE));
        TRY(add_pages(&filling, PAGE_IS_PRESENT));
    }
    return NULL;
}
