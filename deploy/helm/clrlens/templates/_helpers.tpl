{{- define "clrlens.name" -}}
{{- ternary .Release.Name (printf "%s-clrlens" .Release.Name) (contains "clrlens" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "clrlens.selector" -}}
app.kubernetes.io/name: clrlens
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "clrlens.metadata" -}}
name: {{ include "clrlens.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "clrlens.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
