package backuporphans

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// strand makes a true orphan as an impatient administrator does: a database under Delete goes without its finalizers.
func (r *orphansRun) strand(ctx context.Context) error {
	if r.OwnLayout() {
		return fmt.Errorf("%w: assay orphans needs markers, and the profile declares %s", errors.ErrUnsupported, declaration.OwnBucketLayout)
	}
	if o, err := r.ObjectOf(sdk.OpDelete, r.lost.Args); err != nil {
		return err
	} else if o.GroupVersionKind().Group != orphan.Group {
		return fmt.Errorf("%w: assay orphans knows only the markers of %s", errors.ErrUnsupported, orphan.Group)
	}
	if err := r.lost.CreateFailing(ctx, sdk.OpCreateFailing); err != nil {
		return err
	}
	// The precondition makes it start over if the operator puts its finalizer back in between.
	return sdk.Inconclusive(sdk.Await(ctx, "a deletion without finalizers", sdk.Patience, func(ctx context.Context) error {
		stripped, err := r.lost.EditFinalizers(ctx, func([]string) []string { return nil })
		if stripped == nil || err != nil {
			return err
		}
		return r.Client().Delete(ctx, stripped, client.Preconditions{UID: new(stripped.GetUID()), ResourceVersion: new(stripped.GetResourceVersion())})
	}))
}

// plant gives the orphan more than a marker, and puts beside it another cluster's prefix and one with no marker.
func (r *orphansRun) plant(ctx context.Context) error {
	prefix, err := r.ObjectsWith(ctx, r.lost.UID)
	if err != nil || len(prefix) == 0 {
		return errors.Join(errors.New("the database that lost its finalizer left nothing to reclaim"), err)
	}
	marker, err := markerIn(r.lost, prefix)
	if err != nil {
		return err
	}
	folder := path.Dir(marker) + "/"
	root := strings.TrimSuffix(folder, backupstore.Owner{Namespace: r.Namespace(), Name: r.lost.Args.Name, UID: r.lost.UID}.Folder())
	foreign := backupstore.Owner{Cluster: string(uuid.NewUUID()), Namespace: r.Namespace(), Name: "foreign", UID: string(uuid.NewUUID())}
	unmarked := backupstore.Owner{Namespace: r.Namespace(), Name: "unmarked", UID: string(uuid.NewUUID())}
	foreignMarker, err := json.Marshal(backupstore.Marker{Owner: foreign, Policy: backupstore.PolicyDelete})
	return errors.Join(err,
		r.Bucket.Write(ctx, folder+"planted/archive.gz", []byte("an orphan's")),
		r.Bucket.Write(ctx, root+foreign.Folder()+backupstore.MarkerFile, foreignMarker),
		r.Bucket.Write(ctx, root+unmarked.Folder()+"planted/archive.gz", []byte("nobody's")))
}

// sweep is 'assay orphans --reclaim --yes' for this scenario's namespace and stores. With a database to
// name, it names that one's prefix. It returns the scan's prefixes by their owners' UIDs, and the keys that went.
func (r *orphansRun) sweep(ctx context.Context, minAge time.Duration, name *tenant.DB) (found map[string]orphan.Item, removed []string, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	before, err := r.ObjectsWith(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	report, err := orphan.Scan(ctx, orphan.Scope{
		Client: r.Client(), Namespaces: []string{r.Namespace()}, OperatorNamespace: r.Companion(), Dial: r.Bucket.Dialer.DialContext,
	})
	if err != nil {
		return nil, nil, err
	}
	found = map[string]orphan.Item{}
	for _, item := range report.Items {
		if item.Kind == orphan.KindPrefix {
			found[item.Owner.UID] = item
		}
	}
	var ids []string
	if name != nil {
		ids = []string{found[name.UID].ID}
	}
	chosen, err := report.Choose(ids, minAge)
	if err == nil {
		err = report.Reclaim(ctx, chosen, minAge)
	}
	after, listErr := r.ObjectsWith(ctx, "")
	maps.DeleteFunc(before, func(key string, content []byte) bool {
		now, there := after[key]
		return there && slices.Equal(now, content)
	})
	return found, before.SortedKeys(), errors.Join(err, listErr)
}

// judgeSweep wants the databases listed in a state, and exactly some keys gone.
func (r *orphansRun) judgeSweep(ctx context.Context, minAge time.Duration, name *tenant.DB, listed map[*tenant.DB]orphan.State, want []string) error {
	found, removed, err := r.sweep(ctx, minAge, name)
	if err != nil {
		return err
	}
	for db, state := range listed {
		if item := found[db.UID]; item.State != state || state != "" && item.Bytes == 0 {
			return sdk.Violation("the scan gave the prefix of %s (%s) as %q with %d bytes, not as %q", db.Args.Name, db.UID, item.State, item.Bytes, state)
		}
	}
	if !slices.Equal(removed, slices.Sorted(slices.Values(want))) {
		return sdk.Violation("a reclaim with the minimum age %s removed %v, not %v", minAge, removed, want)
	}
	return nil
}

func (r *orphansRun) reclaimLost(ctx context.Context) (string, error) {
	if err := r.lost.Then(func() error { return r.plant(ctx) }); err != nil {
		return "", err
	}
	keys, err := r.lost.Keys(ctx)
	if err != nil {
		return "", err
	}
	listed := map[*tenant.DB]orphan.State{r.lost: orphan.Orphaned, r.source.DB: orphan.Retained, r.restored.DB: "", r.kept.DB: ""}
	if err := r.judgeSweep(ctx, 24*time.Hour, nil, listed, nil); err != nil {
		return "", err
	}
	if err := r.judgeSweep(ctx, 0, nil, listed, keys); err != nil {
		return "", err
	}
	return fmt.Sprintf("it removed %v once the minimum age allowed, and nothing that was alive, retained, unmarked or another cluster's", keys),
		r.source.judgeResource(ctx, "the orphans were reclaimed")
}

func (r *orphansRun) reclaimRetained(ctx context.Context) (string, error) {
	keys, err := r.source.Keys(ctx)
	if err != nil {
		return "", err
	}
	listed := map[*tenant.DB]orphan.State{r.source.DB: orphan.Retained, r.kept.DB: orphan.Retained}
	if err := r.judgeSweep(ctx, 0, nil, listed, nil); err != nil {
		return "", err
	}
	return "with the namespace gone it found both retained prefixes, and removed only the one that was named", r.judgeSweep(ctx, 0, r.source.DB, listed, keys)
}
