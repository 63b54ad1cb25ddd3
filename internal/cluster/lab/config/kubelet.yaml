apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: {{.NodeIP}}
tlsCertFile: {{.ConfigDir}}/{{.Node}}.crt
tlsPrivateKeyFile: {{.ConfigDir}}/{{.Node}}.key
authentication:
  x509:
    clientCAFile: {{.ConfigDir}}/ca.crt
clusterDNS: [{{.DNS}}]
clusterDomain: {{.Domain}}
healthzPort: 0
maxPods: 250

# These keep the kubelet from touching or depending on the host.
resolvConf: ""
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 4096
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/kubelet/volume-plugins

# The defaults are percentages, which a large disk with plenty of room can be under.
evictionHard:
  memory.available: 100Mi
  nodefs.available: 128Mi
  imagefs.available: 128Mi
imageGCHighThresholdPercent: 100
nodeStatusUpdateFrequency: 2s
nodeStatusReportFrequency: 5m

# A rotation leaves a gap in what the API serves, which makes a check of the logs inconclusive.
containerLogMaxSize: 256Mi
containerLogMaxFiles: 2

# This is how long a changed Secret takes to reach a pod's files.
syncFrequency: 3s
serializeImagePulls: false
registryPullQPS: 0
kubeAPIQPS: 500
kubeAPIBurst: 1000
