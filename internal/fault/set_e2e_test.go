//go:build e2e

package fault

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/image"
)

// replicaSet is three plain mongod pods with no operator, in a namespace of the shared lab.
type replicaSet struct {
	config  Config
	dialer  *tunnel.Dialer
	targets []Target
	hosts   []string

	mu      sync.Mutex
	records []evidence.Fault
}

func openLab(t *testing.T) *kube.Conn {
	name := os.Getenv("ASSAY_TEST_LAB")
	require.NotEmpty(t, name, "ASSAY_TEST_LAB must name a running lab")
	l, err := lab.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	c, err := kube.Connect(l.RESTConfig())
	require.NoError(t, err)
	return c
}

func builtin(t *testing.T, role image.Role) string {
	cache, err := toolchain.CacheDir()
	require.NoError(t, err)
	store, err := image.Open(cache)
	require.NoError(t, err)
	pin, err := store.Builtin(t.Context(), role, image.Sources{BinDir: "../../bin"})
	require.NoError(t, err)
	return pin.Reference
}

func eventually(t *testing.T, condition func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, 90*time.Second, 100*time.Millisecond)
}

func startReplicaSet(t *testing.T) *replicaSet {
	rs := &replicaSet{}
	rs.config.Conn = openLab(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "fault-test-"}}
	require.NoError(t, rs.config.Conn.Create(t.Context(), namespace))
	t.Cleanup(func() { assert.NoError(t, rs.config.Conn.Delete(context.Background(), namespace)) })
	rs.config.Namespace, rs.config.Image = namespace.Name, builtin(t, image.Agent)
	rs.config.Record = func(f evidence.Fault) {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		rs.records = append(rs.records, f)
	}

	set := rs.statefulSet(builtin(t, image.Mongod))
	require.NoError(t, rs.config.Conn.Create(t.Context(), set))
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: rs.config.Image}}},
	}
	// A pod is refused until its namespace has a service account.
	eventually(t, func(c *assert.CollectT) { require.NoError(c, rs.config.Conn.Create(t.Context(), probe)) })
	rs.awaitRunning(t, "probe")
	rs.dialer = tunnel.NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		return rs.config.Conn.Exec(ctx, probe.Namespace, probe.Name, []string{kube.AgentProgram, "tunnel"}, in, out)
	})
	t.Cleanup(rs.dialer.Close)
	for i := range 3 {
		pod := rs.awaitRunning(t, fmt.Sprint("db-", i))
		rs.hosts = append(rs.hosts, pod.Status.PodIP+":27017")
		rs.targets = append(rs.targets, Target{
			Owner: set.UID, Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID,
			Container: "mongod", ContainerID: pod.Status.ContainerStatuses[0].ContainerID, Port: 27017,
		})
	}
	rs.initiate(t)
	return rs
}

func (rs *replicaSet) statefulSet(mongod string) *appsv1.StatefulSet {
	labels := map[string]string{"app": "db"}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: rs.config.Namespace, Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(3)), PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				TerminationGracePeriodSeconds: new(int64(1)),
				Volumes:                       []corev1.Volume{{Name: "data"}},
				Containers: []corev1.Container{{
					Name: "mongod", Image: mongod, VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
					Command:        []string{"mongod", "--replSet=db", "--dbpath=/data", "--bind_ip_all", "--nounixsocket", "--wiredTigerCacheSizeGB=0.25"},
					ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(27017)}}},
				}},
			}},
		},
	}
}

func (rs *replicaSet) awaitRunning(t *testing.T, name string) *corev1.Pod {
	pod := &corev1.Pod{}
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, rs.config.Conn.Get(t.Context(), client.ObjectKey{Namespace: rs.config.Namespace, Name: name}, pod))
		require.Equal(c, corev1.PodRunning, pod.Status.Phase, describe(pod))
	})
	return pod
}

// initiate shortens MongoDB's timeouts, which these tests are not about.
func (rs *replicaSet) initiate(t *testing.T) {
	var members bson.A
	for i, host := range rs.hosts {
		members = append(members, bson.M{"_id": i, "host": host})
	}
	settings := bson.M{"electionTimeoutMillis": 4000, "heartbeatIntervalMillis": 500, "heartbeatTimeoutSecs": 2}
	eventually(t, func(c *assert.CollectT) {
		for i := range rs.hosts {
			require.NoError(c, rs.run(t, i, "ping", 1).Err())
		}
	})
	_ = rs.run(t, 0, "replSetInitiate", bson.M{"_id": "db", "members": members, "settings": settings}) // The wait shows whether it worked.
	rs.awaitWhole(t)
}

func (rs *replicaSet) options() *options.ClientOptions {
	return options.Client().SetDialer(rs.dialer).SetHosts(rs.hosts)
}

// run gives a member two seconds to answer a command.
func (rs *replicaSet) run(t *testing.T, member int, command string, argument any) *mongo.SingleResult {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	c, err := mongo.Connect(rs.options().SetHosts(rs.hosts[member : member+1]).SetDirect(true))
	if err != nil {
		return mongo.NewSingleResultFromDocument(bson.D{}, err, nil)
	}
	defer func() { _ = c.Disconnect(ctx) }()
	return c.Database("admin").RunCommand(ctx, bson.D{{Key: command, Value: argument}})
}

// states returns the state of each member as one of them sees it, or nil.
func (rs *replicaSet) states(t *testing.T, viewer int) []string {
	var status struct {
		Members []struct {
			State string `bson:"stateStr"`
		}
	}
	_ = rs.run(t, viewer, "replSetGetStatus", 1).Decode(&status)
	var states []string
	for _, m := range status.Members {
		states = append(states, m.State)
	}
	return states
}

// awaitWhole waits until every member sees all of them up, and returns the primary.
func (rs *replicaSet) awaitWhole(t *testing.T) (primary int) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		first := rs.states(t, 0)
		require.ElementsMatch(c, []string{"PRIMARY", "SECONDARY", "SECONDARY"}, first)
		require.Equal(c, first, rs.states(t, 1))
		require.Equal(c, first, rs.states(t, 2))
		primary = slices.Index(first, "PRIMARY")
	})
	return primary
}

func (rs *replicaSet) peersOf(member int) []Target {
	return slices.Delete(slices.Clone(rs.targets), member, member+1)
}

func (rs *replicaSet) agents(t require.TestingT) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(t, rs.config.Conn.List(context.Background(), &pods, client.InNamespace(rs.config.Namespace)))
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.GenerateName != agentPrefix })
}

func (rs *replicaSet) awaitNoAgents(t *testing.T) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) { require.Zero(c, len(rs.agents(c))) })
}

func (rs *replicaSet) deleteAgents(t *testing.T) {
	for _, pod := range rs.agents(t) {
		require.NoError(t, client.IgnoreNotFound(rs.config.Conn.Delete(t.Context(), &pod)))
	}
	rs.awaitNoAgents(t)
}

func (rs *replicaSet) lastRecord() evidence.Fault {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.records[len(rs.records)-1]
}
