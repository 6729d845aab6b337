# Alerts on the metrics of 'clrlens watch'. Scrape them with honor_labels: true.
groups:
  - name: dotnet
    rules:
      - alert: DotnetNearMemoryLimit
        expr: clrlens_target_memory_charged_bytes / clrlens_target_memory_limit_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.service_name }} uses {{ $value | humanizePercentage }} of its memory limit.
          description: Run 'clrlens memory -p {{ $labels.pid }}' on {{ $labels.instance }}.

      # The least value of each period leaves out the garbage that comes and goes.
      - alert: DotnetMemoryWillRunOut
        expr: >-
          min_over_time(clrlens_target_memory_charged_bytes[15m])
          + 4 * (min_over_time(clrlens_target_memory_charged_bytes[15m])
                 - min_over_time(clrlens_target_memory_charged_bytes[15m] offset 1h))
          > clrlens_target_memory_limit_bytes
        for: 1h30m
        labels: {severity: warning}
        annotations:
          summary: At this rate, {{ $labels.service_name }} reaches its memory limit within 4 hours.
          description: >-
            Run 'clrlens leaks -p {{ $labels.pid }} --duration 60s' on {{ $labels.instance }}.

      - alert: DotnetLongGcPauses
        expr: rate(dotnet_gc_pause_time_seconds_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The GC pauses {{ $labels.service_name }} for {{ $value | humanizePercentage }} of the time.
          description: >-
            Run 'clrlens alloc -p {{ $labels.pid }} --duration 30s' on {{ $labels.instance }}.

      - alert: DotnetThreadPoolBacklog
        expr: min_over_time(dotnet_thread_pool_queue_length[2m]) > 100
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Work keeps waiting for the thread pool of {{ $labels.service_name }}.
          description: Run 'clrlens stacks -p {{ $labels.pid }}' on {{ $labels.instance }}.

      - alert: DotnetManyExceptions
        expr: sum without (error_type) (rate(dotnet_exceptions_total[5m])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service_name }} throws {{ $value | humanize }} exceptions a second.'
          description: >-
            Run 'clrlens record -p {{ $labels.pid }} --duration 10s' on {{ $labels.instance }},
            and 'clrlens report exceptions' on the file.

      - alert: DotnetProcessFailed
        expr: increase(clrlens_target_exits_total{failed="true"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A .NET process on {{ $labels.instance }} has crashed or been killed.
          description: The log of clrlens names the process, and the incident if there is one.

  - name: clrlens
    rules:
      - alert: ClrlensIncident
        expr: increase(clrlens_incidents_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: clrlens has saved an incident on {{ $labels.instance }}.
          description: Read summary.txt in the newest folder.

      - alert: ClrlensCapturesFail
        expr: increase(clrlens_incident_failures_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: clrlens could not save an incident on {{ $labels.instance }}.
          description: Its log gives the cause.

      - alert: ClrlensTargetIsSilent
        expr: clrlens_target_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service_name }} gives clrlens no values.'
          description: >-
            It may hang. Run 'clrlens stacks -p {{ $labels.pid }}' on {{ $labels.instance }}.

      - alert: ClrlensRulesAreStale
        expr: clrlens_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: clrlens on {{ $labels.instance }} has refused its new rules, and uses the old.
          description: Its log names the line.
