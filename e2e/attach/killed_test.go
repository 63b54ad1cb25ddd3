//go:build e2e

package attach_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

const victimCommand = "pause-and-wait"

func TestMain(m *testing.M) {
	if len(os.Args) == 6 && os.Args[1] == victimCommand {
		fmt.Fprintln(os.Stderr, victim(os.Args[2], os.Args[3], os.Args[4], os.Args[5]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// victim is a run that holds a fault, with its operator stopped, until it is killed, which no built-in
// scenario does for long enough.
func victim(kubeconfig, contextName, profile, out string) error {
	config, err := attach.LoadContext(kubeconfig, contextName)
	if err != nil {
		return err
	}
	s, err := subject.Load(profile)
	if err != nil {
		return err
	}
	result, err := run.Run(context.Background(), run.Options{
		Target: run.Target{Cluster: run.Attach, Config: config}, Subject: s, BinDir: binDir, Out: out, Scratch: out,
		Parallel: 1, Timeout: time.Hour, Progress: os.Stderr,
		Scenarios: []scenarios.Scenario{{Name: "victim", Timeout: time.Hour, Run: func(ctx context.Context, st *scenarios.T) error {
			db, err := createDatabase(ctx, st)
			if err != nil {
				return err
			}
			if _, err := st.Faults(ctx).Pause(ctx, db, db.Members[0]); err != nil {
				return err
			}
			if err := st.StopOperator(ctx); err != nil {
				return err
			}
			fmt.Println(st.Namespace())
			<-ctx.Done()
			return nil
		}}},
	})
	return fmt.Errorf("the run ended: %+v: %w", result, err)
}

func (p *process) cleaned(t *testing.T) (result attach.Cleaned) {
	require.NoError(t, json.Unmarshal(p.stdout.Bytes(), &result))
	return result
}

func killed(t *testing.T, c cluster, n neighbour) {
	child := exec.CommandContext(t.Context(), os.Args[0], victimCommand, c.kubeconfig, c.context, profile(t), t.TempDir())
	child.Stderr = t.Output()
	printed, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	var ns corev1.Namespace
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: strings.TrimSpace(line)}, &ns))
	run := ns.Labels[kube.LabelRun]
	made := c.left(t, run)
	require.Contains(t, made, widgetCRD)
	confined(t, c, n, ns.Name)

	t.Log("a run that is alive is left alone")
	result := c.start(t, "clean", "-o", "json").ends(t, 0).cleaned(t)
	require.Contains(t, result.Alive, run)
	require.Empty(t, result.Healed)
	require.Equal(t, made, c.left(t, run))

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	marks, err := json.Marshal(map[string]any{"name": "a-copy", "labels": map[string]string{kube.LabelRun: run}, "annotations": ns.Annotations})
	require.NoError(t, err)
	c.make(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": `+string(marks)+`}`)
	widget := c.make(t, "apiVersion: attach.assay.internal/v1\nkind: Widget\nmetadata: {name: theirs, namespace: default}")
	held := c.make(t, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: held, namespace: "+ns.Name+", finalizers: [someone.example/else]}")

	t.Log("a dead run's fault is healed, its operator is started again, and a finalizer is waited for")
	p := c.start(t, "clean", "-o", "json")
	assert.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(&ns), &ns))
		require.Contains(collect, fmt.Sprint(ns.Status.Conditions), "someone.example/else")
	}, patience, tick)
	require.NoError(t, p.Process.Signal(os.Interrupt))
	_ = p.Wait()
	// The patch fails unless the finalizer is still there.
	require.NoError(t, c.Patch(t.Context(), held, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/metadata/finalizers/0"}]`))))
	result = p.ends(t, 130).cleaned(t)
	require.Len(t, result.Healed, 1)
	require.Contains(t, result.Removed, "MongoDB "+ns.Name+"/db")
	require.Contains(t, p.stderr.String(), "Namespace "+ns.Name+" is still there")

	t.Log("a CRD stays for as long as someone else uses it")
	result = c.start(t, "clean", "-o", "json").ends(t, 0).cleaned(t)
	require.Equal(t, []string{"CustomResourceDefinition " + widgetCRD + ": Widget default/theirs is someone else's"}, result.Kept)
	require.ElementsMatch(t, []string{"a-copy", widgetCRD}, c.left(t, run))
	role := c.make(t, "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: later, namespace: default}\n"+
		"rules: [{apiGroups: [attach.assay.internal], resources: [widgets], verbs: [watch]}]")
	c.remove(t, widget)
	result = c.start(t, "clean", "-o", "json").ends(t, 0).cleaned(t)
	require.Contains(t, fmt.Sprint(result.Kept), "the role default/later")
	c.remove(t, role)
	c.start(t, "clean").ends(t, 0)
	require.Equal(t, []string{"a-copy"}, c.left(t, run))
}

// confined tries the rights of a run's operator, without storing anything.
func confined(t *testing.T, c cluster, n neighbour, namespace string) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + "-op:assay-operator"
	// With every right, only the admission policy can refuse.
	config.Impersonate.Groups = []string{"system:masters"}
	operator, err := kube.Connect(config)
	require.NoError(t, err)
	write := func(kind string, opts ...client.ListOption) error {
		return operator.Patch(t.Context(), &c.list(t, kind, opts...)[0], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`)), client.DryRunAll)
	}
	const refusal = "may write only in the namespaces of its run"
	require.NoError(t, write(databases, client.InNamespace(namespace)))
	require.NoError(t, write(crds, client.MatchingFields{"metadata.name": widgetCRD}))
	require.ErrorContains(t, write(databases, client.InNamespace(n.Namespace())), refusal)
	require.ErrorContains(t, write(crds, client.MatchingFields{"metadata.name": "mongodbs.db.assay.internal"}), refusal)
	require.NoError(t, write(databases, client.MatchingFields{"metadata.name": "decoy"}), "an operator that is not confined must show")
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "its-own"}}
	require.ErrorContains(t, operator.Create(t.Context(), webhook, client.DryRunAll), refusal)
	theirs := client.MatchingFields{"metadata.name": n.Namespace()}
	require.ErrorContains(t, operator.Delete(t.Context(), &c.list(t, "Namespace.v1.", theirs)[0], client.DryRunAll), refusal)
	require.ErrorContains(t, operator.Delete(t.Context(), &c.list(t, "PersistentVolumeClaim.v1.", client.InNamespace(n.Namespace()))[0], client.DryRunAll), refusal)
}
