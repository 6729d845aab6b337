#include "events.h"

#include "clr/providers.h"

#define OWN_EVENT(number, its_name, ...)                                                           \
    {                                                                                              \
        .provider = own_provider, .name = (its_name), .id = (number),                              \
        .level = LEVEL_INFORMATIONAL,                                                              \
        .layout = {(const struct field[]){__VA_ARGS__},                                            \
                   ARRAY_SIZE(((const struct field[]){__VA_ARGS__}))},                             \
    }

static const char own_provider[] = OWN_PROVIDER;
static const char runtime_provider[] = CLR_RUNTIME;

const struct event_type sampling_started =
    OWN_EVENT(100, "SamplingStarted", {"CountsAll", FIELD_U8}, {"CountsLarge", FIELD_U8},
              {"FollowsObjects", FIELD_U8});

const struct event_type sampling_stopped =
    OWN_EVENT(101, "SamplingStopped", {"Unfollowed", FIELD_U64});

const struct event_type object_followed = OWN_EVENT(102, "ObjectFollowed", {"Slot", FIELD_U32});

const struct event_type object_survived =
    OWN_EVENT(103, "ObjectSurvived", {"Slot", FIELD_U32}, {"Age", FIELD_U32},
              {"WasExamined", FIELD_U8}, {"Scale", FIELD_F32}, {"Address", FIELD_U64});

const struct event_type reference_fields =
    OWN_EVENT(104, "ReferenceFields", {"Index", FIELD_U32}, {"Fields", FIELD_BYTE, REPEAT_COUNTED});

const struct event_type field_named =
    OWN_EVENT(105, "FieldNamed", {"Field", FIELD_U64}, {"Name", FIELD_STRING16});

const struct event_type static_named =
    OWN_EVENT(106, "StaticNamed", {"GCRootID", FIELD_U64}, {"Name", FIELD_STRING16});

const struct event_type object_died = OWN_EVENT(107, "ObjectDied", {"Slot", FIELD_U32});

const struct event_type native_sampling_started =
    OWN_EVENT(120, "NativeSamplingStarted", {"Distance", FIELD_U32});

const struct event_type native_allocated =
    OWN_EVENT(121, "NativeAllocated", {"Address", FIELD_U64}, {"Size", FIELD_U64},
              {"Weight", FIELD_U64}, {"Function", FIELD_STRING16});

const struct event_type native_freed = OWN_EVENT(122, "NativeFreed", {"Address", FIELD_U64});

const struct event_type allocation_tick = {
    .provider = runtime_provider, .id = ALLOCATION_TICK, .version = 4};

const struct event_type allocation_sampled = {.provider = runtime_provider,
                                              .id = ALLOCATION_SAMPLED};

uint32_t tick_encode(const struct tick *tick, const struct name *type, void *payload)
{
    char *bytes = payload;

    memcpy(bytes, &tick->head, sizeof(tick->head));
    memcpy(bytes + sizeof(tick->head), type->units, name_size(type));
    memcpy(bytes + sizeof(tick->head) + name_size(type), &tick->tail, sizeof(tick->tail));
    tick_set_bytes(payload, tick->tail.object_size);
    return (uint32_t)(sizeof(*tick) + name_size(type));
}

void tick_set_bytes(void *payload, uint64_t bytes)
{
    struct tick_head *head = payload;

    head->bytes = bytes;
    head->bytes_32 = (uint32_t)MIN(bytes, UINT32_MAX);
}

void write_name(struct outbox *outbox, const struct event_type *type, uint64_t key,
                const struct name *name)
{
    char payload[sizeof(key) + sizeof(name->units)];

    memcpy(payload, &key, sizeof(key));
    memcpy(payload + sizeof(key), name->units, name_size(name));
    outbox_put(outbox, &(struct outgoing){type, payload, sizeof(key) + name_size(name)});
}
