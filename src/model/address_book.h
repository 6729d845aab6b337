/*
 * Short codes for the addresses of a heap. A code is the number of a 64 KB page and a word within
 * it, so four bytes serve for 32 GB of objects wherever those lie.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum {
    PAGE_WORD_BITS = 13,
    PAGE_WORDS = 1 << PAGE_WORD_BITS,
    WORD_BITS = 3,
    RECENT_PAGES = 256
};

/* Zero-initialised, it is empty. */
struct address_book {
    /* An address that is not aligned leaves its lowest bits here, so any address has a code. */
    VEC(uint64_t) pages;
    struct map page_numbers;
    uint32_t recent[RECENT_PAGES];
};

void address_book_deinit(struct address_book *book);

/* False if no address of that page has a code. */
bool address_find_code(const struct address_book *book, uint64_t address, uint64_t *code);

/* For address_encode(). */
MUST_USE struct error *address_book_turn_to(struct address_book *book, uint64_t page,
                                            uint32_t *number);

static inline uint64_t address_word(uint64_t address)
{
    return address >> WORD_BITS & (PAGE_WORDS - 1);
}

static inline uint64_t address_page(uint64_t address)
{
    return address ^ address_word(address) << WORD_BITS;
}

static inline MUST_USE struct error *address_encode(struct address_book *book, uint64_t address,
                                                    uint64_t *code)
{
    uint64_t page = address_page(address);
    uint32_t *number = &book->recent[(page >> (PAGE_WORD_BITS + WORD_BITS)) % RECENT_PAGES];

    if (UNLIKELY(book->pages.count == 0 || book->pages.items[*number] != page))
        TRY(address_book_turn_to(book, page, number));
    *code = (uint64_t)*number << PAGE_WORD_BITS | address_word(address);
    return NULL;
}

static inline uint64_t address_decode(const struct address_book *book, uint64_t code)
{
    return book->pages.items[code >> PAGE_WORD_BITS] | code % PAGE_WORDS << WORD_BITS;
}
