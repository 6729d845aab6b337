/* What released programs rely on. It compiles only while all of it holds. Add, but never change. */
#include <clrlens/clrlens.h>

#define MEMBER(type, name, offset, size)                                                           \
    _Static_assert(offsetof(struct clrlens_##type, name) == (offset) &&                            \
                       sizeof(((struct clrlens_##type *)0)->name) == (size),                       \
                   #name)
#define VALUE(name, value) _Static_assert(CLRLENS_##name == (value), #name)

MEMBER(notice, kind, 0, 4);
MEMBER(notice, text, 8, 8);
MEMBER(notice, objects, 16, 8);
MEMBER(notice, bytes, 24, 8);

MEMBER(process, pid, 0, 4);
MEMBER(process, name, 8, 8);
MEMBER(process, runtime, 16, 8);
MEMBER(process, command, 24, 8);

MEMBER(open_options, size, 0, 8);
MEMBER(open_options, flags, 8, 8);
MEMBER(open_options, event, 16, 8);
MEMBER(open_options, provider, 24, 8);
MEMBER(open_options, where, 32, 8);
MEMBER(open_options, symbols, 40, 8);
MEMBER(open_options, manifest, 48, 8);

MEMBER(attach_options, size, 0, 8);
MEMBER(attach_options, flags, 8, 8);
MEMBER(attach_options, event, 16, 8);
MEMBER(attach_options, providers, 24, 8);
MEMBER(attach_options, profile, 32, 8);
MEMBER(attach_options, where, 40, 8);
MEMBER(attach_options, symbols, 48, 8);
MEMBER(attach_options, buffersize, 56, 8);
MEMBER(attach_options, timeout_ms, 64, 8);

MEMBER(event, time_ns, 0, 8);
MEMBER(event, pid, 8, 4);
MEMBER(event, tid, 16, 8);
MEMBER(event, provider, 24, 8);
MEMBER(event, name, 32, 8);
MEMBER(event, id, 40, 4);
MEMBER(event, version, 44, 4);
MEMBER(event, level, 48, 4);
MEMBER(event, opcode, 52, 4);
MEMBER(event, keywords, 56, 8);
MEMBER(event, lost, 64, 8);

MEMBER(trace_info, format, 0, 8);
MEMBER(trace_info, start_utc_ns, 8, 8);
MEMBER(trace_info, has_ended, 16, 1);
MEMBER(trace_info, is_cut, 17, 1);
MEMBER(trace_info, lost_events, 24, 8);
MEMBER(trace_info, damaged_parts, 32, 8);

MEMBER(frame, kind, 0, 4);
MEMBER(frame, name, 8, 8);
MEMBER(frame, module, 16, 8);
MEMBER(frame, file, 24, 8);
MEMBER(frame, line, 32, 4);
MEMBER(frame, owner, 36, 4);
MEMBER(frame, source_name, 40, 8);

MEMBER(collect_options, size, 0, 8);
MEMBER(collect_options, flags, 8, 8);
MEMBER(collect_options, via, 16, 8);
MEMBER(collect_options, buffersize, 24, 8);
MEMBER(collect_options, timeout_ms, 32, 8);
MEMBER(collect_options, scratch, 40, 8);
MEMBER(collect_options, symbols, 48, 8);

MEMBER(load_options, size, 0, 8);
MEMBER(load_options, pid, 8, 8);
MEMBER(load_options, symbols, 16, 8);
MEMBER(load_options, dac, 24, 8);

MEMBER(heap_info, objects, 0, 8);
MEMBER(heap_info, references, 8, 8);
MEMBER(heap_info, bytes, 16, 8);
MEMBER(heap_info, root_nodes, 24, 8);
MEMBER(heap_info, pid, 32, 4);
MEMBER(heap_info, process_name, 40, 8);
MEMBER(heap_info, time_utc_ns, 48, 8);
MEMBER(heap_info, pause_ns, 56, 8);
MEMBER(heap_info, resident_bytes, 64, 8);
MEMBER(heap_info, why_incomplete, 72, 8);
MEMBER(heap_info, is_sampled, 80, 1);
MEMBER(heap_info, has_garbage, 81, 1);

MEMBER(query, size, 0, 8);
MEMBER(query, flags, 8, 8);
MEMBER(query, type, 16, 8);
MEMBER(query, address, 24, 8);
MEMBER(query, limit, 32, 8);
MEMBER(query, observer, 40, 8);

MEMBER(type, name, 0, 8);
MEMBER(type, module, 8, 8);
MEMBER(type, count, 16, 8);
MEMBER(type, bytes, 24, 8);
MEMBER(type, retained_bytes, 32, 8);

MEMBER(object, address, 0, 8);
MEMBER(object, type, 8, 8);
MEMBER(object, bytes, 16, 8);
MEMBER(object, retained_bytes, 24, 8);
MEMBER(object, retained_count, 32, 8);
MEMBER(object, root, 40, 8);

MEMBER(path, type, 0, 8);
MEMBER(path, count, 8, 8);
MEMBER(path, bytes, 16, 8);
MEMBER(path, example, 24, 8);
MEMBER(path, steps, 32, 8);

MEMBER(suspect, kind, 0, 8);
MEMBER(suspect, type, 8, 8);
MEMBER(suspect, address, 16, 8);
MEMBER(suspect, retained_bytes, 24, 8);
MEMBER(suspect, held_type, 32, 8);
MEMBER(suspect, held_count, 40, 8);
MEMBER(suspect, steps, 48, 8);
MEMBER(suspect, other_steps, 56, 8);
MEMBER(suspect, summary, 64, 8);
MEMBER(suspect, advice, 72, 8);

MEMBER(profile_options, size, 0, 8);
MEMBER(profile_options, metric, 8, 8);
MEMBER(profile_options, pid, 16, 8);
MEMBER(profile_options, tid, 24, 8);
MEMBER(profile_options, where, 32, 8);
MEMBER(profile_options, from_ns, 40, 8);
MEMBER(profile_options, to_ns, 48, 8);
MEMBER(profile_options, symbols, 56, 8);
MEMBER(profile_options, mine, 64, 8);
MEMBER(profile_options, manifest, 72, 8);
MEMBER(profile_options, dac, 80, 8);

MEMBER(profile_stack, frames, 0, 8);
MEMBER(profile_stack, weight, 8, 8);
MEMBER(profile_stack, count, 16, 8);

MEMBER(profile, metric, 0, 8);
MEMBER(profile, unit, 8, 4);
MEMBER(profile, is_approximate, 12, 1);
MEMBER(profile, total, 16, 8);
MEMBER(profile, start_utc_ns, 24, 8);
MEMBER(profile, duration_ns, 32, 8);
MEMBER(profile, caveat, 40, 8);
MEMBER(profile, stacks, 48, 8);

MEMBER(findings_options, size, 0, 8);
MEMBER(findings_options, symbols, 8, 8);
MEMBER(findings_options, mine, 16, 8);
MEMBER(findings_options, dac, 24, 8);

MEMBER(finding, kind, 0, 8);
MEMBER(finding, severity, 8, 4);
MEMBER(finding, culprit, 16, 8);
MEMBER(finding, summary, 24, 8);
MEMBER(finding, evidence, 32, 8);
MEMBER(finding, next, 40, 8);

MEMBER(core_options, size, 0, 8);
MEMBER(core_options, flags, 8, 8);
MEMBER(core_options, timeout_ms, 16, 8);

MEMBER(stacks_options, size, 0, 8);
MEMBER(stacks_options, flags, 8, 8);
MEMBER(stacks_options, timeout_ms, 16, 8);
MEMBER(stacks_options, symbols, 24, 8);
MEMBER(stacks_options, mine, 32, 8);
MEMBER(stacks_options, dac, 40, 8);

MEMBER(thread, tid, 0, 8);
MEMBER(thread, managed_id, 8, 8);
MEMBER(thread, name, 16, 8);
MEMBER(thread, state, 24, 8);
MEMBER(thread, frames, 32, 8);
MEMBER(thread, waits_for, 40, 8);
MEMBER(thread, waits_for_tid, 48, 8);
MEMBER(thread, is_deadlocked, 56, 1);
MEMBER(thread, has_crashed, 57, 1);

MEMBER(await, count, 0, 8);
MEMBER(await, frames, 8, 8);
MEMBER(await, waits_for, 16, 8);

MEMBER(request, endpoint, 0, 8);
MEMBER(request, path, 8, 8);
MEMBER(request, age_ns, 16, 8);
MEMBER(request, tid, 24, 8);
MEMBER(request, frames, 32, 8);
MEMBER(request, waits_for, 40, 8);

MEMBER(stacks, threads, 0, 8);
MEMBER(stacks, awaits, 8, 8);
MEMBER(stacks, requests, 16, 8);
MEMBER(stacks, findings, 24, 8);
MEMBER(stacks, queued_work, 32, 8);
MEMBER(stacks, why_incomplete, 40, 8);

VALUE(OK, 0);
VALUE(ERROR_FAILED, 1);
VALUE(ERROR_INVALID, 2);
VALUE(ERROR_CANCELLED, 3);
VALUE(ERROR_NO_MEMORY, 4);
VALUE(ERROR_TRUNCATED, 5);
VALUE(ERROR_LIMIT, 6);

VALUE(NOTICE_WARNING, 0);
VALUE(NOTICE_INFO, 1);
VALUE(NOTICE_DETAIL, 2);
VALUE(NOTICE_PROGRESS, 3);

VALUE(VALUE_NONE, 0);
VALUE(VALUE_BOOL, 1);
VALUE(VALUE_INT, 2);
VALUE(VALUE_UINT, 3);
VALUE(VALUE_ENUM, 4);
VALUE(VALUE_REAL, 5);
VALUE(VALUE_TEXT, 6);
VALUE(VALUE_BYTES, 7);
VALUE(VALUE_ARRAY, 8);
VALUE(VALUE_STRUCT, 9);

VALUE(TRACE_STACKS, 1);

VALUE(FRAME_MANAGED, 0);
VALUE(FRAME_NATIVE, 1);
VALUE(FRAME_KERNEL, 2);
VALUE(FRAME_UNNAMED, 3);
VALUE(FRAME_LABEL, 4);

VALUE(VIA_AUTO, 0);
VALUE(VIA_AGENT, 1);
VALUE(VIA_EVENTPIPE, 2);
VALUE(VIA_SNAPSHOT, 3);

VALUE(COLLECT_FORCE, 1);

VALUE(QUERY_RETAINED, 1);

VALUE(OWNER_UNKNOWN, 0);
VALUE(OWNER_RUNTIME, 1);
VALUE(OWNER_PACKAGE, 2);
VALUE(OWNER_USER, 3);

VALUE(UNIT_COUNT, 0);
VALUE(UNIT_BYTES, 1);
VALUE(UNIT_NANOSECONDS, 2);

VALUE(SEVERITY_NOTE, 0);
VALUE(SEVERITY_WARNING, 1);
VALUE(SEVERITY_CRITICAL, 2);

VALUE(SNAPSHOT_FORCE, 1);
VALUE(SNAPSHOT_ASYNC, 2);

/* A declaration that differs from the header's is an error. */
const char *clrlens_version(void);
enum clrlens_code clrlens_error_code(const struct clrlens_error *);
int clrlens_error_errno(const struct clrlens_error *);
const char *clrlens_error_message(const struct clrlens_error *);
const char *clrlens_error_hint(const struct clrlens_error *);
void clrlens_error_free(struct clrlens_error *);
typedef void clrlens_notice_handler(const struct clrlens_notice *, void *);
struct clrlens_error *clrlens_observer_new(clrlens_notice_handler *, void *,
                                           struct clrlens_observer **);
void clrlens_observer_cancel(struct clrlens_observer *);
void clrlens_observer_free(struct clrlens_observer *);
void clrlens_list_free(void *);
struct clrlens_error *clrlens_process_list(struct clrlens_process ***);
enum clrlens_kind clrlens_value_kind(const struct clrlens_value *);
const char *clrlens_value_name(const struct clrlens_value *);
int64_t clrlens_value_int(const struct clrlens_value *);
uint64_t clrlens_value_uint(const struct clrlens_value *);
double clrlens_value_real(const struct clrlens_value *);
const char *clrlens_value_text(const struct clrlens_value *);
const uint8_t *clrlens_value_bytes(const struct clrlens_value *);
size_t clrlens_value_count(const struct clrlens_value *);
const struct clrlens_value *clrlens_value_at(const struct clrlens_value *, size_t);
const struct clrlens_value *clrlens_value_find(const struct clrlens_value *, const char *);
struct clrlens_error *clrlens_trace_open(const char *, const struct clrlens_open_options *,
                                         struct clrlens_observer *, struct clrlens_trace **);
struct clrlens_error *clrlens_trace_attach(pid_t, const struct clrlens_attach_options *,
                                           struct clrlens_observer *, struct clrlens_trace **);
void clrlens_trace_stop(struct clrlens_trace *);
void clrlens_trace_close(struct clrlens_trace *);
struct clrlens_error *clrlens_trace_next(struct clrlens_trace *, int,
                                         const struct clrlens_event **);
const struct clrlens_trace_info *clrlens_trace_get_info(struct clrlens_trace *);
struct clrlens_error *clrlens_event_fields(const struct clrlens_event *,
                                           const struct clrlens_value **);
struct clrlens_error *clrlens_event_stack(const struct clrlens_event *,
                                          const struct clrlens_frame *const **);
struct clrlens_error *clrlens_heap_collect(pid_t, const struct clrlens_collect_options *,
                                           struct clrlens_observer *, struct clrlens_heap **);
struct clrlens_error *clrlens_heap_load(const char *, const struct clrlens_load_options *,
                                        struct clrlens_observer *, struct clrlens_heap **);
struct clrlens_error *clrlens_heap_save(const struct clrlens_heap *, const char *,
                                        struct clrlens_observer *);
void clrlens_heap_free(struct clrlens_heap *);
const struct clrlens_heap_info *clrlens_heap_get_info(const struct clrlens_heap *);
struct clrlens_error *clrlens_heap_types(struct clrlens_heap *, const struct clrlens_query *,
                                         struct clrlens_type ***);
struct clrlens_error *clrlens_heap_dominators(struct clrlens_heap *, const struct clrlens_query *,
                                              struct clrlens_object ***);
struct clrlens_error *clrlens_heap_paths(struct clrlens_heap *, const struct clrlens_query *,
                                         struct clrlens_path ***);
struct clrlens_error *clrlens_heap_suspects(struct clrlens_heap *, const struct clrlens_query *,
                                            struct clrlens_suspect ***);
struct clrlens_error *clrlens_profile_load(const char *, const struct clrlens_profile_options *,
                                           struct clrlens_observer *, struct clrlens_profile **);
void clrlens_profile_free(struct clrlens_profile *);
struct clrlens_error *clrlens_findings_load(const char *const *,
                                            const struct clrlens_findings_options *,
                                            struct clrlens_observer *, struct clrlens_finding ***);
struct clrlens_error *clrlens_core_write(pid_t, const char *, const struct clrlens_core_options *,
                                         struct clrlens_observer *);
struct clrlens_error *clrlens_stacks_collect(pid_t, const struct clrlens_stacks_options *,
                                             struct clrlens_observer *, struct clrlens_stacks **);
struct clrlens_error *clrlens_stacks_load(const char *, const struct clrlens_stacks_options *,
                                          struct clrlens_observer *, struct clrlens_stacks **);
void clrlens_stacks_free(struct clrlens_stacks *);
