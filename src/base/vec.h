/* A growable array. Zero-initialised, it is empty. The macros take its address. */
#pragma once

#include "base/error.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `wanted` items in all. Like the next three, it yields an error. */
#define vec_reserve(vec, wanted)                                                                   \
    (LIKELY((wanted) <= (vec)->capacity)                                                           \
         ? NULL                                                                                    \
         : vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(*(vec)->items)))

/* The item is evaluated once, after the array may have moved. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        struct error *push_error_ = vec_reserve(vec, (vec)->count + 1);                            \
        if (LIKELY(!push_error_)) {                                                                \
            (vec)->items[(vec)->count] = (__VA_ARGS__);                                            \
            (vec)->count++;                                                                        \
        }                                                                                          \
        push_error_;                                                                               \
    })

/* Lengthens the array to `wanted` items with zeroes; a longer one stays as it is. */
#define vec_extend_to(vec, wanted)                                                                 \
    (LIKELY((wanted) <= (vec)->count)                                                              \
         ? NULL                                                                                    \
         : vec_fill(&(vec)->items, &(vec)->count, &(vec)->capacity, NULL, (wanted) - (vec)->count, \
                    sizeof(*(vec)->items)))

#define vec_append(vec, from, added)                                                               \
    vec_fill(&(vec)->items, &(vec)->count, &(vec)->capacity, 1 ? (from) : (vec)->items, (added),   \
             sizeof(*(vec)->items))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Declares `item` as a pointer to each item in turn. */
#define vec_for_each(item, vec)                                                                    \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Frees any VEC and leaves it empty. It also serves CLEANUP. */
void vec_deinit(void *vec);

/* For the macros. `items` is the address of the array's pointer. */
MUST_USE struct error *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
MUST_USE struct error *vec_fill(void *items, size_t *count, size_t *capacity, const void *from,
                                size_t added, size_t item_size);
