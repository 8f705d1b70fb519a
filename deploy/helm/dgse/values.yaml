# Every pod runs this image. None is published: build and push it first (docs/kubernetes.md).
image:
  repository: dgse
  # Empty means the chart's appVersion.
  tag: ""
  # The tag of the same image without JupyterLab, such as 2.0.0-slim. If set, every other pod runs it.
  slimTag: ""
  pullPolicy: IfNotPresent
# For example [{name: my-registry}].
imagePullSecrets: []

# The prefix of every object's name. Empty means RELEASE-dgse, or RELEASE if that contains "dgse".
fullnameOverride: ""

# Environment variables for every container, such as Dask settings:
# [{name: DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL, value: "10 minutes"}]
extraEnv: []

scheduler:
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}
  startupProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 2
    timeoutSeconds: 5
    failureThreshold: 150
  readinessProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 5
    timeoutSeconds: 5
    failureThreshold: 12
  livenessProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 30
    timeoutSeconds: 10
    failureThreshold: 10
  # These seven go into the pod as they are, here and for worker, sweep and jupyter.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

worker:
  # Ignored when autoscaling is on.
  replicas: 2
  # A worker runs one thread per CPU, rounded up, and Dask keeps it within the memory. Both are
  # read from the limits, else from the requests. Kubernetes takes a missing request from its limit.
  resources:
    limits: {cpu: 1, memory: 2Gi}
  # Each worker's disk, for what Dask spills (at most half of it) and for the shuffle of a large table.
  scratch:
    size: 8Gi
    # Empty takes it from the node's disk, and requests that much ephemeral-storage. A class gives
    # each worker a volume of its own instead, which is deleted with its pod.
    storageClass: ""
  # Scales on CPU use, so the cluster needs a metrics server.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    targetCPUUtilizationPercentage: 70
  # A worker answers only once it has reached the scheduler, for which it waits two minutes.
  startupProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 2
    timeoutSeconds: 5
    failureThreshold: 150
  readinessProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 10
    timeoutSeconds: 10
    failureThreshold: 6
  # Patient, because a worker cannot answer while a task holds the interpreter lock.
  livenessProbe:
    httpGet: {path: /health, port: http}
    periodSeconds: 30
    timeoutSeconds: 10
    failureThreshold: 10
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

# A Job that runs `dgse sweep` or `dgse choose` on the cluster. Changing it and upgrading starts a
# new Job, which resumes from the same folder.
sweep:
  enabled: true
  # sweep compares methods. choose takes one table, and also writes the recommended model.
  command: sweep
  # Catalog names, files in the data claim, or URLs such as s3://bucket/cells.parquet. Empty, with
  # no preset, runs the offline demo.
  datasets: []
  # The command's options, as its --help describes them: classWeight is --class-weight. Empty or
  # null leaves an option to the command, or to the preset.
  preset: ""
  # Quote a method with parameters: [bagging, "tuned=logistic(C=tune(0.1,1,10))"].
  methods: []
  learner: ""
  # Your own code, as each module's name and text, for methods such as "mine:MyEnsemble":
  # --set-file sweep.modules.mine=mine.py. The Job sends it to the workers.
  modules: {}
  # A list, or text such as "1-50".
  sizes: []
  # Numbers of features to select, or auto. Setting it makes a sweep a feature sweep.
  k: []
  metric: ""
  scoring: []
  # For choose: a limit such as 90s, 10m or 1h, and a file of what each mistake costs.
  timeLimit: ""
  costs: ""
  # balanced, or a weight for each label: {rare: 5, common: 1}.
  classWeight: null
  folds: null
  repeats: null
  # false lets duplicate rows fall into different folds.
  groupCopies: null
  # true shuffles rows that would be tested forward in time.
  shuffle: null
  seed: null
  # In place of folds: a file of test rows, a column that marks them, or a column that orders the rows.
  test: ""
  split: null
  orderBy: null
  # Columns, by name or by position from 0.
  target: null
  groups: null
  noGroups: null
  keep: []
  drop: []
  categorical: []
  text: []
  keepIndex: null
  skipUnlabelled: null
  # A pretrained encoder for columns of text: its name, or a folder in the data claim.
  textEncoder: ""
  # How the files are written.
  sep: ""
  decimal: ""
  header: null
  skipRows: null
  missing: []
  encoding: ""
  sheet: null
  # false means month first.
  dayFirst: null
  yearFirst: null
  # The catalog's folder in the data claim. Empty means its root.
  dataDir: ""
  # client or workers. Empty means the workers for a URL, and the Job for a file. With workers, they
  # mount the data claim too.
  readOn: ""
  batch: null
  dryRun: null
  # Replace files in the results folder that dgse did not write.
  force: null
  # Keys of the command's --config file, as that spells them, such as {skip_rows: 2}.
  extraConfig: {}
  # The folder in the results claim. Give a new sweep a new folder to keep the last one's results.
  out: sweep
  # Seconds to wait for the scheduler or for a first worker. Allows for new nodes and image pulls.
  wait: 600
  # Retries after failed cells or a lost cluster. Evictions do not count; bad input is not retried.
  backoffLimit: 3
  # The Job reads the data, unless the workers do, and writes the report. The workers train.
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

data:
  # A claim that holds your tables. The Job and JupyterLab mount it read-only at /data.
  existingClaim: ""
  # For object storage: a Secret whose keys, such as AWS_ACCESS_KEY_ID, become environment
  # variables of the Job, the workers and JupyterLab.
  existingSecret: ""
  # A service account for the same pods, where the cloud grants access to buckets by account.
  serviceAccountName: ""
  # A pod that holds the claim writable for an hour, for `kubectl cp`. Render it on its own.
  writer:
    enabled: false

# The sweep's volume, at /results. `helm uninstall` keeps it.
results:
  # Use this claim and create none.
  existingClaim: ""
  size: 5Gi
  # Empty means the cluster's default class.
  storageClass: ""
  accessModes: [ReadWriteOnce]
  # A pod that holds the volume for an hour, for `kubectl cp`. Render it on its own when you
  # need it, as the notes printed by `helm install` show.
  reader:
    enabled: false

# JupyterLab with the example notebooks, pointed at the scheduler. Reach it by port-forward.
jupyter:
  enabled: false
  # A Secret with the key "token". Empty generates one, which upgrades keep.
  existingSecret: ""
  # A claim for the home folder. Without one, edits are lost with the pod.
  existingClaim: ""
  # Mount the results read-only at /results. On several nodes this needs ReadWriteMany.
  mountResults: false
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 4Gi}
  startupProbe:
    httpGet: {path: /api, port: http}
    periodSeconds: 2
    timeoutSeconds: 5
    failureThreshold: 150
  readinessProbe:
    httpGet: {path: /api, port: http}
    periodSeconds: 10
    timeoutSeconds: 5
  livenessProbe:
    httpGet: {path: /api, port: http}
    periodSeconds: 30
    timeoutSeconds: 10
    failureThreshold: 10
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

# Whoever reaches the scheduler can run code on it. The policy admits this release's pods, and
# pods of the same namespace with the label FULLNAME-client: "true".
networkPolicy:
  enabled: true
  # More NetworkPolicy peers that may reach the scheduler, for example
  # [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: jupyterhub}}}]
  extraClients: []

# Mutual TLS for all Dask traffic.
tls:
  enabled: true
  # A Secret with ca.crt, tls.crt and tls.key. Empty generates one, which upgrades keep.
  existingSecret: ""

# These meet the "restricted" Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
