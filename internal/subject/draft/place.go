package draft

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/cluster/kubeversion/served"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// place finds where the operator must run, by trying one place after another until it makes pods.
func (l *learner) place(ctx context.Context) error {
	var failures []error
	for size := 1; ; {
		seen, err := l.see(ctx, "create and delete a database, "+whereOf(l.base.Install), l.shape, create(size), workload.Step{Operation: sdk.OpDelete})
		if err != nil {
			return err
		}
		if l.noteNeeds(seen); l.chooseVersion() {
			return errOtherVersion
		}
		if len(seen.state(1).pods()) > 0 {
			l.first, l.up = seen, []sized{{seen.state(1), size}}
			l.describePlace()
			return nil
		}
		failures = append(failures, fmt.Errorf("%s: %s", whereOf(l.base.Install), seen.why(1, "it made no pod")))
		// It may be the size that is refused, by the CRD or by the operator.
		if own := l.shape.ownSize(); size != own && slices.ContainsFunc(seen.Watched, seen.covers) && (len(seen.States) == 0 || seen.state(1).Complaint != "") {
			size = own
		} else if !l.move(seen) {
			return fmt.Errorf("the operator made no database: %w", errors.Join(failures...))
		}
	}
}

func (s Seen) covers(namespace string) bool { return namespace == "" || namespace == s.Namespace }

func whereOf(in subject.Install) string {
	where := "with the operator in a namespace of its own"
	if in.ShareNamespace {
		where = "with the operator beside it"
	}
	if in.Namespace != "" {
		where += ", in " + in.Namespace
	}
	return where
}

// move changes the installation by what an experiment without pods has shown, if anything is left to try.
func (l *learner) move(seen Seen) bool {
	in := &l.base.Install
	other := slices.IndexFunc(seen.Watched, func(namespace string) bool { return !seen.covers(namespace) && namespace != seen.Home })
	switch {
	case other >= 0 && !slices.ContainsFunc(seen.Watched, seen.covers) && l.redirect(seen.Watched[other]):
	case len(seen.Watched) > 0 && !in.ShareNamespace:
		in.ShareNamespace = true
	// It may look up its namespace, or a cluster-wide object, by name.
	case in.Namespace == "" && l.home != "":
		in.Namespace, in.ShareNamespace = l.home, l.Install.ShareNamespace
	default:
		return false
	}
	return true
}

// redirect points the variables and arguments that name a namespace at that of the databases.
func (l *learner) redirect(namespace string) (changed bool) {
	in := &l.base.Install
	in.Env = maps.Clone(in.Env)
	if in.Env == nil {
		in.Env = map[string]subject.Template{}
	}
	for _, env := range l.container.Env {
		if env.Value == namespace && in.Env[env.Name] == "" {
			in.Env[env.Name], changed = theNamespace, true
		}
	}
	if names := func(arg string) bool { return arg == namespace || strings.HasSuffix(arg, "="+namespace) }; in.Args == nil && slices.ContainsFunc(l.container.Args, names) {
		for _, arg := range l.container.Args {
			if arg = escape(arg); names(arg) {
				arg = strings.TrimSuffix(arg, namespace) + theNamespace
			}
			in.Args, changed = append(in.Args, subject.Template(arg)), true
		}
	}
	return changed
}

func (l *learner) describePlace() {
	in := &l.base.Install
	in.Namespaced = !slices.Contains(l.first.Watched, "")
	in.ParallelTrials = !in.Namespaced && in.TrialsSideBySide()
	l.forget(placement)
	switch {
	case in.Namespace != "":
		l.confirm("install.namespaced", "the operator made a database only in the namespace %s, and with the names in its manifests, so scenarios take turns", in.Namespace)
	case in.Namespaced && in.ShareNamespace:
		l.confirm("install.namespaced", "the operator watches only its own namespace, so it runs beside its databases")
	case in.Namespaced:
		l.confirm("install.namespaced", "the operator watches only the namespace of its databases")
	default:
		l.confirm("install.namespaced", "the operator watches all namespaces, so scenarios take turns; if a variable confines it, name that (--namespace-env)")
	}
	l.Install = *in
}

func isCustom(kind schema.GroupVersionKind) bool { return served.Newest(kind) == "" }

// noteNeeds keeps the kinds that the operator missed, and that some version of Kubernetes has.
func (l *learner) noteNeeds(seen Seen) {
	in := &l.base.Install
	for _, kind := range seen.Missing {
		if need := (subject.Need{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}); !isCustom(kind) && !slices.Contains(in.Needs, need) {
			in.Needs = append(slices.Clone(in.Needs), need)
		}
	}
}
