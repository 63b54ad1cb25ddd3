package tenanttest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	toyFinalizer = "toy/cleanup"
	// planSilence is how long backup-orphans watches a stopped backup plan.
	planSilence = 4 * time.Second
)

// toyDatabase is what the toy operator knows of one database.
type toyDatabase struct {
	backupstore.Owner
	args                         sdk.Args
	creation, folder             string
	backups                      []string
	ready, complains, restarted  bool
	deletedWhileDown, everMarked bool
	busyUntil                    time.Time
}

func (d *toyDatabase) claim() *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{}
	claim.Namespace, claim.Name = "ns", "data-"+d.Name+"-"+d.UID
	return claim
}

func toyObject(kind, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(orphan.Group + "/v1alpha1")
	o.SetKind(kind)
	o.SetNamespace("ns")
	o.SetName(name)
	return o
}

func (y *fixture) get(kind, name string) *unstructured.Unstructured {
	o := toyObject(kind, name)
	if y.api.Get(y.ctx, client.ObjectKeyFromObject(o), o) != nil {
		return nil
	}
	return o
}

func (y *fixture) ObjectOf(operation string, args sdk.Args) (*unstructured.Unstructured, error) {
	switch operation {
	case sdk.OpBackup:
		return toyObject("MongoDBBackup", args.Params["backup"]), nil
	case sdk.OpObstruct:
		return toyObject("Obstacle", "obstacle"), nil
	}
	return toyObject("MongoDB", args.Name), nil
}

// send does what an operation asks for, and returns its done expression.
func (y *fixture) send(operation string, args sdk.Args) (done func() bool, err error) {
	d := y.databases[args.Name]
	done = func() bool { return true }
	gone := func() bool { return y.get("MongoDB", args.Name) == nil }
	switch operation {
	case sdk.OpStore:
		y.refused[args.Store.Name] = args.Store.SecretAccessKey != "key"
	case sdk.OpObstruct:
		err = y.api.Create(y.ctx, toyObject("Obstacle", "obstacle"))
	case sdk.OpUnobstruct:
		err = y.api.Delete(y.ctx, toyObject("Obstacle", "obstacle"))
	case sdk.OpCreate, sdk.OpCreateFailing, sdk.OpCreateRetrying:
		if gone() {
			o := toyObject("MongoDB", args.Name)
			o.SetUID(uuid.NewUUID())
			d = &toyDatabase{Owner: backupstore.Owner{Cluster: "cluster", Namespace: "ns", Name: args.Name, UID: string(o.GetUID())}, args: args, creation: operation}
			y.databases[args.Name], d.folder, err = d, d.Folder(), y.api.Create(y.ctx, o)
			if !y.Supports("our layout") {
				d.folder = "by-name/" + args.Name + "/"
			}
		}
		done = func() bool { return d.ready || operation != sdk.OpCreate && d.everMarked }
	case sdk.OpDelete, sdk.OpDeleteFailing:
		d.deletedWhileDown, err = y.down, y.api.Delete(y.ctx, toyObject("MongoDB", args.Name))
		done = func() bool { return gone() || operation == sdk.OpDeleteFailing && d.complains }
	case sdk.OpBackup:
		err = y.backUp(d, args.Params["backup"])
		if y.flaw == "the plan waits for a namesake's slow backup" {
			d.busyUntil = time.Now().Add(3 * planSilence)
			done = func() bool { return time.Now().After(d.busyUntil) }
		}
	case sdk.OpRestore:
		if y.flaw == "a restored database shares its source's prefix" {
			d.folder = y.planned.folder
		}
	case sdk.OpPlan:
		y.planned, err = d, y.api.Create(y.ctx, toyObject("MongoDBBackup", "scheduled"))
	case sdk.OpPlanStopped, sdk.OpBackupOrphaned:
		done = func() bool { return y.flaw != "never says "+operation }
	}
	return done, err
}

func (y *fixture) backUp(d *toyDatabase, name string) error {
	d.backups = append(d.backups, name)
	if y.flaw == "keeps the data elsewhere" {
		y.bucket.Put("blobs/"+name, []byte(name), 0)
	}
	y.bucket.Put(d.folder+name+"/archive.gz", []byte(name), 0)
	return y.api.Create(y.ctx, toyObject("MongoDBBackup", name))
}

func (y *fixture) reconcile(d *toyDatabase) error {
	o := y.get("MongoDB", d.Name)
	switch {
	case o == nil || y.down:
		return nil
	case o.GetDeletionTimestamp() != nil:
		return y.finalize(d, o)
	case !d.everMarked:
		d.everMarked = true
		marker := backupstore.Marker{Owner: d.Owner, Policy: map[bool]string{true: "Delete", false: "Retain"}[d.args.DeleteBackups]}
		if y.flaw == "the marker names no cluster" {
			marker.Cluster = ""
		}
		content, err := json.Marshal(marker)
		if y.flaw != "makes nothing" && y.Supports("our layout") {
			y.bucket.Put(d.folder+backupstore.MarkerFile, content, 0)
		}
		if err = errors.Join(err, y.api.Create(y.ctx, d.claim())); err != nil || y.flaw == "no finalizer after "+d.creation {
			return err
		}
		if y.flaw == "overwrites finalizers" {
			o.SetFinalizers(nil)
		}
		o.SetFinalizers(append(o.GetFinalizers(), toyFinalizer))
		return y.api.Update(y.ctx, o)
	}
	abandoned := d.restarted && y.flaw == "takes its finalizer to mean created" ||
		d.Name == "dbshared" && y.flaw == "makes nothing new after a restart"
	d.ready = d.creation != sdk.OpCreateFailing && y.get("Obstacle", "obstacle") == nil && !abandoned
	switch {
	case !d.ready || y.planned == nil || y.planned == d || y.planned.Name != d.Name:
	case y.flaw == "the plan's last backup takes to a namesake":
		y.bucket.Put(d.folder+"scheduled/archive.gz", []byte("scheduled"), 0)
	case y.flaw == "the plan takes to a namesake",
		!d.busyUntil.IsZero() && time.Since(d.busyUntil) > planSilence/2:
		return client.IgnoreAlreadyExists(y.api.Create(y.ctx, toyObject("MongoDBBackup", "scheduled-again")))
	}
	return nil
}

func (y *fixture) finalize(d *toyDatabase, o *unstructured.Unstructured) error {
	purge := d.args.DeleteBackups
	switch {
	case !slices.Contains(o.GetFinalizers(), toyFinalizer),
		y.flaw == "misses a delete while down" && d.deletedWhileDown,
		y.flaw == "needs its Secrets" && y.namespaceGoing,
		y.flaw == "never retries a clean-up" && d.complains:
		return nil
	case y.refused[d.args.Store.Name] && y.flaw != "keeps the old key":
		if y.flaw != "gives a clean-up up" && (y.flaw != "gives a clean-up up at a restart" || !d.restarted) {
			d.complains = y.flaw != "does not say why"
			return nil
		}
		purge = false
	case y.flaw == "never purges", y.flaw == "purges nothing with a namespace" && y.namespaceGoing:
		purge = false
	case y.flaw == "always purges", y.flaw == "purges all with a namespace" && y.namespaceGoing:
		purge = true
	}
	var errs []error
	if y.flaw != "skips a clean-up that it shares" || len(o.GetFinalizers()) == 1 {
		errs = append(errs, y.api.Delete(y.ctx, d.claim()))
	}
	if purge {
		prefix := d.folder
		if y.flaw == "purges by name" {
			prefix = strings.TrimSuffix(prefix, d.UID+"/")
		}
		if y.Supports("our layout") || y.flaw == "purges by name" {
			y.bucket.Remove(y.bucket.Keys(prefix)...)
		}
		for _, name := range d.backups {
			y.bucket.Remove(y.bucket.Keys(d.folder + name + "/")...)
			if y.flaw != "leaves backup resources" {
				errs = append(errs, y.api.Delete(y.ctx, toyObject("MongoDBBackup", name)))
			}
		}
	}
	o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(f string) bool { return f == toyFinalizer || y.flaw == "strips all finalizers" }))
	return errors.Join(append(errs, y.api.Update(y.ctx, o))...)
}

func (y *fixture) DeleteNamespace(ctx context.Context) error {
	y.mu.Lock()
	y.namespaceGoing = true
	y.mu.Unlock()
	return y.await(func() bool {
		empty := true
		for name := range y.databases {
			empty = y.api.Delete(ctx, toyObject("MongoDB", name)) != nil && empty
		}
		return empty
	}).Wait(ctx)
}

func (y *fixture) StartS3(ctx context.Context) (sdk.Store, error) {
	store := sdk.Store{Name: "store", Endpoint: "http://s3", Bucket: storetest.Name, Region: "us-east-1", AccessKeyID: "id", SecretAccessKey: "key"}
	secret := &corev1.Secret{Data: storetest.Secret(store.Endpoint)}
	secret.Namespace, secret.Name, secret.Labels = "companion", store.Name, map[string]string{orphan.Group + "/backup-store": "true"}
	return store, y.api.Create(ctx, secret)
}
