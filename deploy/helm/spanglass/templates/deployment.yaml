{{- $_ := required "set secrets.databaseURL.name to a Secret that holds the database's URL" .Values.secrets.databaseURL.name }}
{{- $_ := required "set secrets.masterKey.name to a Secret that holds the master key" .Values.secrets.masterKey.name -}}
{{- if not (regexMatch `^(https://[^/?#@]+|http://(localhost|127\.0\.0\.1)(:\d+)?)(/|/mcp)?$` .Values.publicURL) }}
{{- fail "set publicURL to the HTTPS URL that clients see, with no path, such as https://spanglass.example.com" }}
{{- end }}
{{- /* helm upgrade --reuse-values leaves out the defaults of values that are newer than the installed chart. */}}
{{- $smtpURL := merge (dict) (.Values.secrets.smtpURL | default dict) (dict "key" "smtp-url") }}
{{- $ca := merge (dict) (.Values.secrets.ca | default dict) (dict "key" "ca.crt") }}
{{- $env := .Values.env | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "spanglass.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "spanglass.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "spanglass.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      # A Service named spanglass would otherwise set variables that start with SPANGLASS_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainDelaySeconds 25 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - {{ kindIs "string" . | ternary (dict "name" .) . | toJson }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "spanglass.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: spanglass
          image: {{ required "set image.repository" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          ports:
            - {name: http, containerPort: 8080}
            - {name: ops, containerPort: 9090}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- /* The brackets suit either kind of address. */}}
            {{- $settings := dict
              "SPANGLASS_ADVERTISE" "[$(POD_IP)]:8080"
              "SPANGLASS_DRAIN_DELAY" (printf "%ds" (int .Values.drainDelaySeconds))
              "SPANGLASS_EGRESS_ALLOW" (join "," .Values.egressAllow)
              "SPANGLASS_OPS_LISTEN" ":9090"
              "SPANGLASS_PUBLIC_URL" .Values.publicURL
              "SPANGLASS_TRUSTED_PROXIES" (join "," .Values.trustedProxies)
              "SSL_CERT_FILE" (and $ca.name "/ca/ca.crt")
            }}
            {{- /* An entry of env replaces one of these, as a server-side apply refuses a name that is there twice. */}}
            {{- range $name, $value := $settings }}
            {{- if and $value (not (hasKey $env $name)) }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- range $name, $value := $env }}
            - {name: {{ $name | quote }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
            {{- include "spanglass.secret" (list "SPANGLASS_DATABASE_URL" .Values.secrets.databaseURL) | indent 12 }}
            {{- include "spanglass.secret" (list "SPANGLASS_MASTER_KEY" .Values.secrets.masterKey) | indent 12 }}
            {{- include "spanglass.secret" (list "SPANGLASS_REDIS_URL" .Values.secrets.redisURL) | indent 12 }}
            {{- include "spanglass.secret" (list "SPANGLASS_OIDC_CLIENT_SECRET" .Values.secrets.oidcClientSecret) | indent 12 }}
            {{- if or $smtpURL.name .Values.mailFrom }}
            {{- $_ := required "mailFrom needs secrets.smtpURL.name, a Secret that holds the SMTP URL" $smtpURL.name }}
            - {name: SPANGLASS_MAIL_FROM, value: {{ required "set mailFrom to the address that mail comes from" .Values.mailFrom | quote }}}
            {{- include "spanglass.secret" (list "SPANGLASS_SMTP_URL" $smtpURL) | indent 12 }}
            {{- end }}
          # A replica answers only once it has migrated, for which it may wait ten minutes on another.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 330
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Cached tokens work for a minute without Postgres, so the replicas stay in the Service that long.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            failureThreshold: 12
            timeoutSeconds: 3
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if $ca.name }}
          volumeMounts:
            - {name: ca, mountPath: /ca, readOnly: true}
      volumes:
        - name: ca
          secret:
            secretName: {{ $ca.name | quote }}
            items: [{key: {{ $ca.key | quote }}, path: ca.crt}]
      {{- end }}
