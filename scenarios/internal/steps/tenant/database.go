package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/scenarios/sdk"
)

// PurgeTimeout is how long a database's objects may stay in the bucket once its resource is gone.
const PurgeTimeout = 10 * time.Second

// DB is one database of a tenant. Its objects in the bucket are those with its UID in their keys, or
// what the profile gives in place of that.
type DB struct {
	*Tenant
	Args sdk.Args
	UID  string
	// KeyPart is what its keys hold, and Earlier are such keys that an older database of the same name left.
	KeyPart string
	Earlier []string
	// Foreign says that its resource is of another API group than that whose layout of a bucket we know.
	Foreign bool
	// Err is why its set-up did not succeed.
	Err error
}

// StartCreation starts an operation that creates the database.
func (db *DB) StartCreation(ctx context.Context, operation string) (sdk.Operation, error) {
	if err := db.learnLayout(ctx); err != nil {
		return nil, err
	}
	op, err := db.Start(ctx, operation, db.Args)
	if err != nil {
		return nil, err
	}
	resource, err := db.Fetch(ctx, sdk.OpDelete, db.Args)
	if resource == nil {
		return nil, errors.Join(fmt.Errorf("the operation %s left no resource for %s", operation, db.Args.Name), err)
	}
	db.UID, db.Foreign = string(resource.GetUID()), resource.GroupVersionKind().Group != orphan.Group
	db.KeyPart = cmp.Or(db.KeyPart, db.UID)
	db.mu.Lock()
	defer db.mu.Unlock()
	db.keyParts = append(db.keyParts, db.KeyPart)
	return op, nil
}

func (db *DB) learnLayout(ctx context.Context) (err error) {
	if !db.OwnLayout() || db.Args.Store.Name == "" {
		return nil
	}
	if db.KeyPart, err = db.Declared.BackupKeys(db.Args); err == nil && db.Bucket != nil {
		db.Earlier, err = db.KeysWith(ctx, db.KeyPart)
	}
	return err
}

// CreateFailing returns once the creation is failing, and has put something into the bucket.
func (db *DB) CreateFailing(ctx context.Context, operation string) error {
	op, err := db.StartCreation(ctx, operation)
	if err != nil {
		return err
	}
	return db.AwaitFailing(ctx, op)
}

// AwaitFailing is CreateFailing for a creation that has been started.
func (db *DB) AwaitFailing(ctx context.Context, creation sdk.Operation) error {
	if err := creation.Wait(ctx); err != nil {
		return err
	}
	// An operator that has made nothing has done no wrong, but has shown nothing either.
	return sdk.Inconclusive(sdk.Await(ctx, "the creation of "+db.Args.Name+" to put something into the bucket", sdk.Patience, func(ctx context.Context) error {
		keys, err := db.Keys(ctx)
		if err == nil && len(keys) == 0 {
			err = fmt.Errorf("no key holds the UID %s", db.UID)
		}
		return err
	}))
}

// Resource returns nil once the database is gone, even if a new one has its name.
func (db *DB) Resource(ctx context.Context) (*unstructured.Unstructured, error) {
	o, err := db.Fetch(ctx, sdk.OpDelete, db.Args)
	if o == nil || string(o.GetUID()) != db.UID {
		return nil, err
	}
	return o, nil
}

// EditFinalizers returns the resource as it was written, or nil if it is gone.
func (db *DB) EditFinalizers(ctx context.Context, edit func([]string) []string) (*unstructured.Unstructured, error) {
	for {
		o, err := db.Resource(ctx)
		if o == nil {
			return nil, err
		}
		patch := client.MergeFromWithOptions(o.DeepCopy(), client.MergeFromWithOptimisticLock{})
		o.SetFinalizers(edit(o.GetFinalizers()))
		if err := db.Client().Patch(ctx, o, patch); !apierrors.IsConflict(err) {
			return o, client.IgnoreNotFound(err)
		}
	}
}

// Keys returns the database's keys in the bucket.
func (db *DB) Keys(ctx context.Context) ([]string, error) {
	keys, err := db.KeysWith(ctx, db.KeyPart)
	return slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(db.Earlier, key) }), err
}

// Purged returns nil if the bucket holds nothing of the database's.
func (db *DB) Purged(ctx context.Context) error {
	keys, err := db.Keys(ctx)
	if err == nil && len(keys) > 0 {
		err = fmt.Errorf("the bucket still holds %v", keys)
	}
	return err
}

// AwaitRemoved waits for a deletion, and then takes neither the resource's end nor the prefix's on trust.
func (db *DB) AwaitRemoved(ctx context.Context, deletion sdk.Operation) error {
	if err := deletion.Wait(ctx); err != nil {
		return err
	}
	if err := db.AwaitGone(ctx); err != nil {
		return err
	}
	return db.AwaitPurged(ctx)
}

// AwaitGone waits until the resource is gone.
func (db *DB) AwaitGone(ctx context.Context) error {
	return sdk.Await(ctx, "the resource "+db.Args.Name+" to go", sdk.Patience, func(ctx context.Context) error {
		o, err := db.Resource(ctx)
		if o != nil {
			err = fmt.Errorf("it is held by %v", o.GetFinalizers())
		}
		return err
	})
}

// AwaitPurged waits until the bucket holds nothing of the database's.
func (db *DB) AwaitPurged(ctx context.Context) error {
	err := sdk.Await(ctx, "the objects of "+db.Args.Name+", whose resource is gone, to leave the bucket", PurgeTimeout, db.Purged)
	if _, unanswered := db.Keys(ctx); err != nil && unanswered != nil {
		return unanswered // the operator is not to blame for the S3 server
	}
	return err
}

// Remove deletes the database, and returns once it has left nothing in the bucket.
func (db *DB) Remove(ctx context.Context) error {
	deletion, err := db.Start(ctx, sdk.OpDelete, db.Args)
	if err != nil {
		return err
	}
	return db.AwaitRemoved(ctx, deletion)
}

// Then takes the next step of a case unless an earlier one failed, and returns the case's first error.
func (db *DB) Then(step func() error) error {
	if db.Err == nil {
		db.Err = step()
	}
	return db.Err
}

// Attempt is then for a step whose error a later check will report.
func (db *DB) Attempt(step func() error) { _ = db.Then(step) }
