/* All of it happens within dl_iterate_phdr(), which keeps the library from being unloaded. */
#include "imports.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "segments.h"

struct pass {
    const struct hooks *hooks;
    bool restores;
    uintptr_t runtime;
    const struct dl_phdr_info *library;
    bool skips_mappings; /* of that library */
};

static bool has(const struct dl_phdr_info *library, uintptr_t address)
{
    return segment_with(library, address) != NULL;
}

/* The loader protects the pages that the segment fills to their end. */
static bool is_in_relro(const struct dl_phdr_info *library, uintptr_t page, size_t page_size)
{
    const ElfW(Phdr) *relro = segment_of_type(library, PT_GNU_RELRO);
    uintptr_t start = relro ? library->dlpi_addr + relro->p_vaddr : 0;

    return relro && page + page_size > start && page + page_size <= start + relro->p_memsz;
}

/* The kernel is asked to add 0 to it, atomically. */
static bool is_read_only(atomic_uintptr_t *slot)
{
    uint32_t unwatched = 0;

    return syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0L, slot,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0 &&
           errno == EFAULT;
}

/*
 * A library is listed while it is still being relocated. Until the loader has protected a page that
 * it means to, that page may be neither written nor protected here.
 */
static void replace(const struct dl_phdr_info *library, atomic_uintptr_t *slot, uintptr_t old,
                    uintptr_t new)
{
    size_t page_size = getauxval(AT_PAGESZ);
    char *page = (char *)slot - (uintptr_t)slot % page_size;
    bool is_protected = is_read_only(slot);

    if (is_protected != is_in_relro(library, (uintptr_t)page, page_size) ||
        (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0))
        return;
    atomic_compare_exchange_strong(slot, &old, new);
    if (is_protected)
        mprotect(page, page_size, PROT_READ);
}

static void visit_slot(const struct pass *pass, enum hooked_function function,
                       atomic_uintptr_t *slot)
{
    uintptr_t original = (uintptr_t)pass->hooks->all[function].original;
    uintptr_t replacement = (uintptr_t)pass->hooks->all[function].replacement;

    if (pass->restores && *slot == replacement)
        replace(pass->library, slot, replacement, original);
    else if (!pass->restores && original && *slot == original &&
             !(function == HOOK_MMAP && pass->skips_mappings))
        replace(pass->library, slot, original, replacement);
}

/* NULL unless the relocation puts a symbol's address into a word of the library's data. */
static atomic_uintptr_t *slot_of(const struct dl_phdr_info *library, const ElfW(Rela) * relocation)
{
    uintptr_t address = library->dlpi_addr + relocation->r_offset;

    if (ELF64_R_SYM(relocation->r_info) == STN_UNDEF || address % sizeof(uintptr_t) != 0)
        return NULL;
    const ElfW(Phdr) *segment = segment_with(library, address);
    return segment && segment->p_flags == (PF_R | PF_W)
               ? (atomic_uintptr_t *)address /* NOLINT(*-no-int-to-ptr) */
               : NULL;
}

static uint64_t dynamic_value(const struct dl_phdr_info *library, int64_t tag)
{
    const ElfW(Phdr) *segment = segment_of_type(library, PT_DYNAMIC);
    ElfW(Dyn) entry;

    if (!segment)
        return 0;
    struct cursor entries = memory_from(library, library->dlpi_addr + segment->p_vaddr);
    do
        cursor_copy(&entries, &entry, sizeof(entry));
    while (!entries.overrun && entry.d_tag != DT_NULL && entry.d_tag != tag);
    return !entries.overrun && entry.d_tag == tag ? entry.d_un.d_val : 0;
}

static void visit_table(const struct pass *pass, int64_t address_tag, int64_t size_tag)
{
    const struct dl_phdr_info *library = pass->library;
    uintptr_t address = dynamic_value(library, address_tag);

    /* glibc has added the library's base, and musl has not. */
    struct cursor memory =
        memory_from(library, has(library, address) ? address : library->dlpi_addr + address);
    struct cursor table = cursor_slice(&memory, dynamic_value(library, size_tag));

    /* Those that have no symbol are the most, and come first. */
    if (address_tag == DT_RELA)
        cursor_take(&table, dynamic_value(library, DT_RELACOUNT) * sizeof(ElfW(Rela)));
    while (cursor_left(&table) >= sizeof(ElfW(Rela))) {
        ElfW(Rela) relocation;
        cursor_copy(&table, &relocation, sizeof(relocation));
        atomic_uintptr_t *slot = slot_of(library, &relocation);
        for (enum hooked_function function = 0; slot && function < HOOK_COUNT; function++)
            visit_slot(pass, function, slot);
    }
}

/*
 * An allocator calls itself and maps memory while it holds its locks, and the loader holds those
 * that taking a stack needs. Only glibc keeps such calls apart from those of strdup() and the like.
 */
static bool must_be_left_alone(const struct pass *pass, const struct dl_phdr_info *library)
{
    bool is_allocator = has(library, (uintptr_t)pass->hooks->all[HOOK_MALLOC].original);

    return has(library, (uintptr_t)pass->hooks) || has(library, (uintptr_t)imports_redirect) ||
           has(library, getauxval(AT_BASE)) ||
           (is_allocator && !strstr(library->dlpi_name, "/libc.so.6"));
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    struct pass *pass = argument;

    (void)size;
    if (must_be_left_alone(pass, library))
        return 0;
    pass->library = library;
    pass->skips_mappings = has(library, pass->runtime); /* they are its heaps and buffers */
    visit_table(pass, DT_RELA, DT_RELASZ);
    visit_table(pass, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

void imports_redirect(const struct hooks *hooks, uintptr_t runtime)
{
    dl_iterate_phdr(visit_library, &(struct pass){hooks, .runtime = runtime});
}

void imports_restore(const struct hooks *hooks)
{
    dl_iterate_phdr(visit_library, &(struct pass){hooks, .restores = true});
}
