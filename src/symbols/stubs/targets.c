#include "symbols/stubs/targets.h"

#include "base/limits.h"
#include "base/match.h"
#include "clr/providers.h"

/* A stub that serves one method inlines few others. */
enum {
    MOST_TARGETS = 32
};

struct listed_target {
    struct stub_target target;
    uint32_t earlier; /* of the same stub, plus one */
    uint32_t count;   /* with those */
};

void stub_targets_deinit(struct stub_targets *targets)
{
    interner_deinit(&targets->texts);
    map_deinit(&targets->latest);
    vec_deinit(&targets->all);
    buffer_deinit(&targets->scratch);
}

bool is_stub_name(const char *type, const char *method)
{
    return strcmp(type, DYNAMIC_TYPE) == 0 && starts_with(method, STUB_NAME) &&
           isdigit((unsigned char)method[strlen(STUB_NAME)]);
}

bool can_be_served(const char *method)
{
    return *method != '.' && !starts_with(method, "get_") && !starts_with(method, "set_") &&
           !starts_with(method, "op_");
}

static struct error *add_target(struct stub_targets *targets, uint32_t process,
                                struct stub_target target)
{
    uint64_t *latest;
    uint32_t stub;

    TRY(check_limit(MAX_CODE_NAME_SIZE, MAX(strlen(target.stub), strlen(target.method))));
    TRY(check_limit(MAX_PATH_SIZE, strlen(target.line.file)));
    TRY(intern_string(&targets->texts, target.stub, &stub));
    target.stub = interner_get(&targets->texts, stub);
    TRY(intern_text(&targets->texts, target.method, &target.method));
    TRY(intern_text(&targets->texts, target.line.file, &target.line.file));
    TRY_ALLOC(latest = map_entry(&targets->latest, map_pair(process, stub)));

    uint32_t count = *latest ? targets->all.items[*latest - 1].count : 0;
    if (count == MOST_TARGETS)
        return NULL;
    TRY(vec_push(&targets->all, (struct listed_target){target, (uint32_t)*latest, count + 1}));
    *latest = targets->all.count;
    return NULL;
}

static struct error *on_target(void *context, const struct event *event, const struct value *fields)
{
    return add_target(context, event->process,
                      (struct stub_target){value_as_text(&fields[0]),
                                           value_as_text(&fields[1]),
                                           fields[2].uint,
                                           {value_as_text(&fields[3]), (uint32_t)fields[4].uint}});
}

static struct error *on_inlining(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct stub_targets *targets = context;
    const char *inliner = value_as_text(&fields[1]), *inlinee = value_as_text(&fields[3]);

    if (!is_stub_name(value_as_text(&fields[0]), inliner) || !can_be_served(inlinee))
        return NULL;
    buffer_clear(&targets->scratch);
    clr_append_method_name(&targets->scratch, value_as_text(&fields[2]), inlinee);
    TRY(buffer_check(&targets->scratch));
    return add_target(targets, event->process,
                      (struct stub_target){inliner, buffer_string(&targets->scratch), 0, {""}});
}

struct error *stub_targets_subscribe(struct stub_targets *targets, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OWN_PROVIDER, "StubTarget", on_target, {"Stub", "Method", "ModuleID", "File", "Line"}},
        {CLR_RUNTIME,
         "MethodJitInliningSucceeded",
         on_inlining,
         {"InlinerNamespace", "InlinerName", "InlineeNamespace", "InlineeName"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, targets);
}

static const struct stub_target *target_at(const struct stub_targets *targets, uint64_t number)
{
    return number ? &targets->all.items[number - 1].target : NULL;
}

const struct stub_target *stub_targets_first(const struct stub_targets *targets, uint32_t process,
                                             const char *method)
{
    uint32_t stub;

    if (targets->all.count == 0 || !starts_with(method, DYNAMIC_TYPE "."))
        return NULL;
    method += strlen(DYNAMIC_TYPE ".");
    return interner_find(&targets->texts, method, strlen(method), &stub)
               ? target_at(targets, map_get(&targets->latest, map_pair(process, stub), 0))
               : NULL;
}

const struct stub_target *stub_targets_next(const struct stub_targets *targets,
                                            const struct stub_target *target)
{
    return target_at(targets, CONTAINER_OF(target, struct listed_target, target)->earlier);
}
