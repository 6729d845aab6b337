"""The queries of the alert rules and the dashboard in deploy/."""

import json
import re

import yaml

from .commands import Row
from .paths import ROOT

ALERTS = ROOT / "deploy/prometheus/alerts.yaml"


def alerts() -> list[Row]:
    return [rule for group in yaml.safe_load(ALERTS.read_text())["groups"]
            for rule in group["rules"]]


def dashboard_queries() -> list[str]:
    """With values in place of Grafana's variables."""
    dashboard = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
    return [target["expr"].replace("$service", ".+").replace("$__rate_interval", "1m")
            for panel in dashboard["panels"] for target in panel["targets"]]


def queried_metrics() -> set[str]:
    queries = [*dashboard_queries(), *(rule["expr"] for rule in alerts())]
    return set(re.findall(r"\b(?:clrlens|dotnet|http_server)_\w+", " ".join(queries)))
