image:
  # Required. It is where you have pushed the image that scripts/package makes.
  repository: ""
  # The default is the chart's version.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Further options of 'clrlens watch', such as [--name, "Shop*", --profiles, allocs].
args: []

# The rules, as incidents.md describes them. With none, a crash and a nearly full memory limit
# each make an incident.
config: {}

port: 9753
# A Secret whose key "token" a scraper must give as its bearer token.
tokenSecret: ""
# Without a token, only the profiles that --profiles names are served. This lets any pod that
# reaches the port have any process sampled.
openProfiles: false

incidents:
  # A folder of the node, so that incidents outlive the pod. "" turns incidents off.
  hostPath: /var/lib/clrlens
  # The rights to fork a process and read the copy. Without them there are no stacks, and a process
  # is paused for as long as its heap is walked.
  snapshots: true

# A sidecar that moves each finished incident to an object store.
upload:
  enabled: false
  # rclone's own image, or any other that has rclone and sh.
  image: rclone/rclone:1.73.3
  # A remote of rclone's and a path in it, such as store:incidents. The node's name is appended.
  destination: ""
  # A Secret whose keys are variables that define the remote, such as RCLONE_CONFIG_STORE_TYPE.
  secret: ""
  intervalSeconds: 30
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s

# Without snapshots, add PERFMON for CPU profiles from perf events.
extraCapabilities: []

# A heap takes up to 24 bytes an object while it is captured.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 2Gi}

podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
priorityClassName: ""
