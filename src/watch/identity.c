#include "watch/identity.h"

#include "base/file.h"
#include "base/match.h"
#include "base/unicode.h"
#include "capture/process/mounts.h"

#define HEX_DIGITS "0123456789abcdef"
#define NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12,
};

static const struct {
    const char *name;
    size_t offset;
} labels[] = {
    {"service_name", offsetof(struct identity, service)},
    {"container", offsetof(struct identity, container)},
    {"pod", offsetof(struct identity, pod)},
    {"namespace", offsetof(struct identity, namespace)},
    {"unit", offsetof(struct identity, unit)},
};

/* The first clue that gives a label stands. */
static void offer_part(char label[LABEL_SIZE], const char *text, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer valid = {0};

    if (*label)
        return;
    utf8_append_valid(&valid, text, MIN(size, LABEL_SIZE));
    const char *whole = buffer_string(&valid);
    size = MIN(valid.size, LABEL_SIZE - 1);
    while (utf8_continues(whole[size]))
        size--;
    memcpy(label, whole, size);
    label[size] = '\0';
}

/* Takes the text, which may be NULL, up to any of the characters in `ends`. */
static void offer(char label[LABEL_SIZE], const char *text, const char *ends)
{
    if (text)
        offer_part(label, text, strcspn(text, ends));
}

/* What follows "key=" in OpenTelemetry's list of attributes. */
static const char *find_attribute(const char *list, const char *key)
{
    for (const char *at = list; at; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if (starts_with(at, key) && at[strlen(key)] == '=')
            return at + strlen(key) + 1;
    }
    return NULL;
}

/* Docker, containerd, CRI-O and Podman all put the id into the name of the cgroup. */
static void offer_container_id(struct identity *identity, const char *cgroups)
{
    const char *innermost = NULL;

    for (const char *at = cgroups; *(at += strcspn(at, HEX_DIGITS)); at += strspn(at, HEX_DIGITS)) {
        if (strspn(at, HEX_DIGITS) == CONTAINER_ID_LENGTH)
            innermost = at;
    }
    if (innermost)
        offer_part(identity->container, innermost, SHORT_ID_LENGTH);
}

static void offer_unit(struct identity *identity, const char *cgroups)
{
    const char *end = strstr(cgroups, ".service\n"), *start = end;

    while (end && start > cgroups && start[-1] != '/')
        start--;
    offer(identity->unit, start, "\n");
}

void identity_deduce(const struct identity_clues *clues, struct identity *identity)
{
    const struct buffer *environment = &clues->environment;
    const char *attributes = environment_find(environment, "OTEL_RESOURCE_ATTRIBUTES");
    const char *cgroups = buffer_string(&clues->cgroups);
    /* The kubelet's path is .../pods/UID/containers/NAME/KEY. */
    const char *container = strstr(clues->termination_log ?: "", "/containers/");

    offer(identity->service, environment_find(environment, "OTEL_SERVICE_NAME"), "");
    offer(identity->service, find_attribute(attributes, "service.name"), ",");
    offer(identity->service, identity->name, "");
    offer(identity->container, container ? container + strlen("/containers/") : NULL, "/");
    offer_container_id(identity, cgroups);
    offer(identity->pod, find_attribute(attributes, "k8s.pod.name"), ",");
    if (strstr(cgroups, "kubepods") || environment_find(environment, "KUBERNETES_SERVICE_HOST"))
        offer(identity->pod, environment_find(environment, "HOSTNAME"), "");
    offer(identity->namespace, clues->namespace, "\r\n");
    offer(identity->namespace, find_attribute(attributes, "k8s.namespace.name"), ",");
    if (!*identity->container)
        offer_unit(identity, cgroups);
}

static void read_namespace(const struct process *process, struct buffer *text)
{
    CLEANUP(close_fd) int located = -1;

    error_destroy(process_open_path(process, NAMESPACE_FILE, &located));
    CLEANUP(close_fd) int file = reopen_regular_file(located);
    if (file >= 0)
        error_destroy(read_descriptor(file, NAMESPACE_FILE, LABEL_SIZE, text));
}

void identity_read(const struct process *process, const char *name, struct identity *identity)
{
    CLEANUP(mount_table_deinit) struct mount_table mounts = {0};
    CLEANUP(buffer_deinit) struct buffer namespace = {0};
    struct identity_clues clues = {0};

    error_destroy(process_read_file(process->pid, "environ", &clues.environment));
    error_destroy(process_read_file(process->pid, "cgroup", &clues.cgroups));
    mount_table_read(&mounts, process->pid);
    const struct mount *log = mount_table_find(&mounts, "/dev/termination-log");
    clues.termination_log = log ? log->root : NULL;
    read_namespace(process, &namespace);
    clues.namespace = buffer_string(&namespace);

    *identity = (struct identity){*process};
    offer(identity->name, name, "");
    identity_deduce(&clues, identity);
    buffer_deinit(&clues.environment);
    buffer_deinit(&clues.cgroups);
}

bool identity_next_label(const struct identity *identity, size_t *position, struct label *label)
{
    while (*position < ARRAY_SIZE(labels)) {
        size_t i = (*position)++;
        *label = (struct label){labels[i].name, (const char *)identity + labels[i].offset};
        if (*label->value)
            return true;
    }
    return false;
}

bool is_identity_label(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        if (strcmp(name, labels[i].name) == 0)
            return true;
    }
    return strcmp(name, "pid") == 0;
}
