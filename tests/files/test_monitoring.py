"""The alert rules and the dashboard in deploy/, as Prometheus's own promtool evaluates them."""

import json

import pytest
import yaml

from harness import Tool, need_program
from harness.monitoring import ALERTS, alerts, dashboard_queries

SHOP = 'service_name="Shop",pid="7",instance="node"'
LIMIT = {f"clrlens_target_memory_limit_bytes{{{SHOP}}}": "1000x300"}


def charged(values):
    return {**LIMIT, f"clrlens_target_memory_charged_bytes{{{SHOP}}}": values}


def one(name, values, labels=""):
    return {f"{name}{{{SHOP}{labels}}}": values}


# Each has a sample a minute, for five hours.
CASES = [
    ("DotnetNearMemoryLimit", charged("950x300")),
    ("DotnetMemoryWillRunOut", charged("200+2x300")),
    (None, charged("100x220 700x80")),  # a cache that has filled
    (None, charged(" ".join(["200+60x9"] * 31))),  # garbage
    ("DotnetLongGcPauses", one("dotnet_gc_pause_time_seconds_total", "0+12x300")),
    (None, one("dotnet_gc_pause_time_seconds_total", "0+1x300")),
    ("DotnetThreadPoolBacklog", one("dotnet_thread_pool_queue_length", "500x300")),
    (None, one("dotnet_thread_pool_queue_length", " ".join(["500 0"] * 151))),
    ("DotnetManyExceptions", {**one("dotnet_exceptions_total", "0+4000x300", ',error_type="A"'),
                              **one("dotnet_exceptions_total", "0+4000x300", ',error_type="B"')}),
    ("DotnetProcessFailed", one("clrlens_target_exits_total", "0x295 1x5", ',failed="true"')),
    (None, one("clrlens_target_exits_total", "0+1x300", ',failed="false"')),
    ("ClrlensIncident", one("clrlens_incidents_total", "0x295 1x5")),
    ("ClrlensCapturesFail", one("clrlens_incident_failures_total", "0x295 1x5")),
    ("ClrlensTargetIsSilent", one("clrlens_target_up", "1x200 0x100")),
    ("ClrlensRulesAreStale", one("clrlens_config_last_reload_successful", "1x200 0x100")),
]


@pytest.fixture
def promtool():
    return Tool([need_program("promtool")])


def test_each_alert_fires_for_its_trouble_alone(promtool, tmp_path):
    assert {name for name, _ in CASES} - {None} == {rule["alert"] for rule in alerts()}
    tests = [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "5h",
            "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []}],
    } for alert, series in CASES]
    (tmp_path / "tests.yaml").write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": tests}))
    promtool.run("check", "rules", "--lint-fatal", ALERTS)
    promtool.run("test", "rules", tmp_path / "tests.yaml")


def test_the_dashboard_s_queries_are_valid(promtool, tmp_path):
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(dashboard_queries())]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    result = promtool.run("check", "rules", tmp_path / "rules.yaml")
    assert rules and f"{len(rules)} rules found" in result.stdout
