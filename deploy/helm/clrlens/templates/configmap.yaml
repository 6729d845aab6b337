{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "clrlens.metadata" . | nindent 2 }}
data:
  rules.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
