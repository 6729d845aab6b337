{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "clrlens.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "clrlens.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: {{ .Values.podMonitor.interval }}
      # The labels pod, namespace and container are those of the watched process.
      honorLabels: true
      {{- with .Values.tokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
{{- end }}
