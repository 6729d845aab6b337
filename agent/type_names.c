#include "type_names.h"

#include <string.h>

#include "hash.h"

/* The class's, or else the free one that it would get. */
static struct name_slot *find_slot(struct type_names *names, uintptr_t class)
{
    for (size_t at = hash_add(0, class);; at++) {
        struct name_slot *slot = &names->slots[at % NAME_SLOTS];
        if (!slot->class || slot->class == class)
            return slot;
    }
}

static void clear(struct type_names *names)
{
    if (names->count > 0)
        memset(names->slots, 0, sizeof(names->slots));
    names->count = names->used_units = 0;
}

bool type_names_recall(struct type_names *names, uintptr_t class, struct name *name)
{
    name->length = 0;
    pthread_mutex_lock(&names->lock);
    const struct name_slot *slot = find_slot(names, class);
    bool is_kept = slot->class;
    name_add(name, is_kept ? names->units + slot->start : u"");
    pthread_mutex_unlock(&names->lock);
    return is_kept;
}

void type_names_get(struct type_names *names, uintptr_t class, struct name *name)
{
    if (type_names_recall(names, class, name))
        return;
    name_add_class(name, names->runtime, class);

    pthread_mutex_lock(&names->lock);
    if (names->count >= NAME_SLOTS / 2 || names->used_units + name->length >= NAME_UNITS)
        clear(names);
    *find_slot(names, class) = (struct name_slot){class, names->used_units};
    memcpy(names->units + names->used_units, name->units, name_size(name));
    names->used_units += name->length + 1;
    names->count++;
    pthread_mutex_unlock(&names->lock);
}

void type_names_forget(struct type_names *names)
{
    pthread_mutex_lock(&names->lock);
    clear(names);
    pthread_mutex_unlock(&names->lock);
}
