#include "support/test.h"

#include <math.h>

#include "watch/identity.h"
#include "watch/metrics/metric_set.h"
#include "watch/metrics/names.h"

static void assert_name(const char *instrument, const char *unit, enum metric_type type,
                        const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    append_metric_name(&name, instrument, unit, type);
    assert_string_equal(buffer_string(&name), expected);
}

TEST(names_follow_opentelemetrys_rules)
{
    assert_name("http.server.request.duration", "s", METRIC_SUMMARY,
                "http_server_request_duration_seconds");
    assert_name("kestrel.rejected_connections", "{connection}", METRIC_COUNTER,
                "kestrel_rejected_connections_total");
    assert_name("sent.bytes", "By", METRIC_COUNTER, "sent_bytes_total");
    assert_name("kilobytes", "By", METRIC_GAUGE, "kilobytes_bytes");
    assert_name("orders_total", "", METRIC_COUNTER, "orders_total");
    assert_name("speed", "m/s", METRIC_GAUGE, "speed_meters_per_second");
    assert_name("flow", "{order}/min", METRIC_GAUGE, "flow_per_minute");
    assert_name("cache.fill", "1", METRIC_GAUGE, "cache_fill_ratio");
    assert_name("5xx--errors\n", "1", METRIC_COUNTER, "_5xx_errors_total");
    assert_name("日本語", "", METRIC_GAUGE, "unnamed");
}

static void assert_labels(const char *tags, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer labels = {0};

    assert_int_equal(append_tag_labels(&labels, tags), expected != NULL);
    if (expected)
        assert_string_equal(buffer_string(&labels), expected);
}

TEST(tags_become_labels_that_cannot_pass_for_others)
{
    char long_tag[2 * LABEL_SIZE] = "key=";

    assert_labels("town=Paris, TX,http.route=/a,b", "town=\"Paris, TX\",http_route=\"/a,b\"");
    assert_labels("pid=1,quantile=2,__name__=3",
                  "exported_pid=\"1\",exported_quantile=\"2\",name=\"3\"");
    assert_labels("a.b=1,a_b=2,empty=,=3", "a_b=\"1\",exported=\"3\"");
    assert_labels("note=\"} 1\n\\\xff", "note=\"\\\"} 1\\n\\\\\xef\xbf\xbd\"");
    memset(long_tag + strlen(long_tag), 'x', LABEL_SIZE);
    assert_labels(long_tag, NULL);
}

TEST(any_tags_give_one_line_of_labels)
{
    static const char alphabet[] = "ab=,\"\\\n _{}\xff";
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        CLEANUP(buffer_deinit) struct buffer labels = {0};
        char tags[16] = "";
        for (size_t i = 0; i < sizeof(tags) - 1; i++)
            tags[i] = alphabet[random_below(&seed, sizeof(alphabet) - 1)];
        assert_true(append_tag_labels(&labels, tags));
        for (const char *at = buffer_string(&labels); *at; at += *at == ',') {
            size_t name = strspn(at, "abexportd_");
            assert_true(name > 0 && at[name] == '=' && at[name + 1] == '"');
            for (at += name + 2; *at != '"'; at += *at == '\\' ? 2 : 1)
                assert_true(*at && *at != '\n' && *at != '\xff');
            at++;
        }
    }
}

TEST(a_family_that_clashes_is_left_out)
{
    CLEANUP(exposition_deinit) struct exposition exposition = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct metric_family wait = {"wait", METRIC_SUMMARY, "a\nb"};

    exposition_add_part(&exposition, &wait, "_count", "pid=\"1\"", 2);
    exposition_add(&exposition, &(struct metric_family){"timer_count", METRIC_GAUGE, "c"}, "",
                   -0.5);
    exposition_add(&exposition, &(struct metric_family){"wait", METRIC_GAUGE, ""}, "", 3);
    exposition_add(&exposition, &(struct metric_family){"wait_sum", METRIC_GAUGE, ""}, "", 4);
    exposition_add(&exposition, &(struct metric_family){"timer", METRIC_SUMMARY, ""}, "", 5);
    exposition_add_part(&exposition, &wait, "_sum", "pid=\"2\"", INFINITY);
    assert_ok(exposition_write(&exposition, &text));
    assert_string_equal(buffer_string(&text),
                        "# HELP wait a\\nb\n# TYPE wait summary\n"
                        "wait_count{pid=\"1\"} 2\nwait_sum{pid=\"2\"} +Inf\n"
                        "# HELP timer_count c\n# TYPE timer_count untyped\ntimer_count -0.5\n");
}

static double count(struct metric_set *set, int64_t round, double increase, double total)
{
    assert_ok(metric_set_add(
        set, &(struct metric_value){
                 {"n_total", METRIC_COUNTER, ""}, NULL, "", round, SECOND, increase, total}));
    return metric_set_sum(set, "n_total").value;
}

TEST(a_counter_goes_on_across_lost_rounds_and_new_sessions)
{
    CLEANUP(metric_set_deinit) struct metric_set set = {.max_series = 1};

    assert_int_equal(count(&set, 1, NAN, 100), 100);
    assert_int_equal(count(&set, 2, 5, 105), 105);
    assert_int_equal(count(&set, 4, 5, 120), 120); /* a round was lost */
    assert_int_equal(count(&set, 5, 3, 3), 123);   /* a new session counts from 0 */
    assert_int_equal(count(&set, 6, 1, 4), 124);
    assert_int_equal(count(&set, 6, 2, 2), 126); /* a second instrument of that name */
    assert_int_equal(count(&set, 7, -9, NAN), 126);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TEXT(literal) ((struct buffer){(char[]){literal}, sizeof(literal) - 1})

TEST(labels_come_from_what_the_kubelet_docker_and_systemd_leave)
{
    struct identity pod = {.name = "Shop"}, docker = pod, service = pod;

    identity_deduce(
        &(struct identity_clues){
            TEXT("HOSTNAME=shop-5d9c\0OTEL_RESOURCE_ATTRIBUTES=my.service.name=a,service.name=b\0"),
            TEXT("0::/kubepods.slice/kubepods-pod12_34.slice/cri-containerd-" ID ".scope\n"),
            "/var/lib/kubelet/pods/12-34/containers/web/9f3c", "sales\n"},
        &pod);
    assert_string_equal(pod.service, "b");
    assert_string_equal(pod.container, "web");
    assert_string_equal(pod.pod, "shop-5d9c");
    assert_string_equal(pod.namespace, "sales");

    identity_deduce(&(struct identity_clues){TEXT("HOSTNAME=0123456789ab\0"),
                                             TEXT("1:name=systemd:/system.slice/docker.service\n"
                                                  "4:memory:/docker/" ID "\n")},
                    &docker);
    assert_string_equal(docker.service, "Shop");
    assert_string_equal(docker.container, "0123456789ab");
    assert_string_equal(docker.pod, "");
    assert_string_equal(docker.unit, "");

    identity_deduce(&(struct identity_clues){.cgroups = TEXT("0::/system.slice/shop@1.service\n")},
                    &service);
    assert_string_equal(service.unit, "shop@1.service");
    assert_string_equal(service.container, "");
}

RUN_TESTS(cmocka_unit_test(names_follow_opentelemetrys_rules),
          cmocka_unit_test(tags_become_labels_that_cannot_pass_for_others),
          cmocka_unit_test(any_tags_give_one_line_of_labels),
          cmocka_unit_test(a_family_that_clashes_is_left_out),
          cmocka_unit_test(a_counter_goes_on_across_lost_rounds_and_new_sessions),
          cmocka_unit_test(labels_come_from_what_the_kubelet_docker_and_systemd_leave))
