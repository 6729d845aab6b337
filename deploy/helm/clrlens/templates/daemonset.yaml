{{- $incidents := .Values.incidents.hostPath }}
{{- if and (not $incidents) (or .Values.config .Values.upload.enabled) }}
{{- fail "config and upload need incidents.hostPath" }}
{{- end }}
{{- $snapshots := and $incidents .Values.incidents.snapshots }}
{{- $rights := list "SYS_PTRACE" "DAC_OVERRIDE" }}
{{- if $snapshots }}
{{- $rights = concat $rights (list "SETUID" "SETGID" "KILL" "SYS_CHROOT" "SYS_ADMIN") }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "clrlens.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "clrlens.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "clrlens.selector" . | nindent 8 }}
      annotations:
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      # clrlens reaches each process through /proc, and never calls the API server.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: clrlens
          image: "{{ required "image.repository must say where you have pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - watch
            - --listen=:{{ .Values.port }}
            {{- if $incidents }}
            - --dir=/incidents
            {{- end }}
            {{- if .Values.config }}
            - --config=/etc/clrlens/rules/rules.yaml
            {{- end }}
            {{- if .Values.tokenSecret }}
            - --token-file=/etc/clrlens/token/token
            {{- else if not .Values.openProfiles }}
            - --no-other-profiles
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ concat $rights .Values.extraCapabilities | toJson }}
            # A process with a seccomp filter cannot read another's, to see whether it may fork.
            seccompProfile: {type: {{ if $snapshots }}Unconfined{{ else }}RuntimeDefault{{ end }}}
            # The default profile forbids reading the /proc of a process that has another.
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            {{- if $incidents }}
            - {name: incidents, mountPath: /incidents}
            {{- end }}
            {{- if .Values.config }}
            - {name: rules, mountPath: /etc/clrlens/rules, readOnly: true}
            {{- end }}
            {{- if .Values.tokenSecret }}
            - {name: token, mountPath: /etc/clrlens/token, readOnly: true}
            {{- end }}
        {{- with .Values.upload }}
        {{- if .enabled }}
        - name: upload
          image: {{ quote .image }}
          command: [sh, -c, {{ $.Files.Get "upload.sh" | quote }}]
          env:
            - {name: INCIDENTS, value: /incidents}
            - {name: DESTINATION, value: {{ required "upload.destination must name a remote of rclone's" .destination | quote }}}
            - {name: INTERVAL, value: {{ quote .intervalSeconds }}}
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          {{- with .secret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          resources:
            {{- toYaml .resources | nindent 12 }}
          securityContext:
            # Only their owner can read the incidents.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: incidents, mountPath: /incidents}
        {{- end }}
        {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        # For the limits of the other containers.
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        {{- with $incidents }}
        - {name: incidents, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if .Values.config }}
        - {name: rules, configMap: {name: {{ include "clrlens.name" . | quote }}}}
        {{- end }}
        {{- with .Values.tokenSecret }}
        - {name: token, secret: {secretName: {{ quote . }}, defaultMode: 0400}}
        {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      priorityClassName: {{ quote .Values.priorityClassName }}
