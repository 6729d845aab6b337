#include "capture/process/memory.h"

#include <stdio.h>

struct room_text describe_room(struct memory_room room)
{
    struct room_text words;

    if (room.cgroup_limit)
        snprintf(words.text, sizeof(words.text), "its cgroup's limit of %s leaves only %s free",
                 human_bytes(room.cgroup_limit).text, human_bytes(room.bytes).text);
    else
        snprintf(words.text, sizeof(words.text), "the machine has only %s free",
                 human_bytes(room.bytes).text);
    return words;
}
