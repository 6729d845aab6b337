#include "model/address_book.h"

void address_book_deinit(struct address_book *book)
{
    vec_deinit(&book->pages);
    map_deinit(&book->page_numbers);
    *book = (struct address_book){0};
}

bool address_find_code(const struct address_book *book, uint64_t address, uint64_t *code)
{
    const uint64_t *number = map_find(&book->page_numbers, address_page(address));

    if (number)
        *code = *number << PAGE_WORD_BITS | address_word(address);
    return number;
}

struct error *address_book_turn_to(struct address_book *book, uint64_t page, uint32_t *number)
{
    uint64_t found = map_get(&book->page_numbers, page, book->pages.count);

    if (found == book->pages.count) {
        if (found == UINT32_MAX)
            return error_no_memory();
        TRY(vec_push(&book->pages, page));
        TRY(map_put(&book->page_numbers, page, found));
    }
    *number = (uint32_t)found;
    return NULL;
}
