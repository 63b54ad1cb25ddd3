package scenarios

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/internal/subject/declaration"
)

// afterlife is how long a database's objects may stay in the bucket once its resource is gone.
const afterlife = 10 * time.Second

// estate is a namespace whose databases keep things in a real bucket.
type estate struct {
	*T
	store  Store
	bucket *Bucket
	// write puts a document into a database, and read compares it.
	write, read func(context.Context, Args) error

	mu sync.Mutex
	// keyParts has the keyPart of each of its databases.
	keyParts []string
}

func newEstate(t *T) *estate {
	withDatabase := func(use func(context.Context, *Database) error) func(context.Context, Args) error {
		return func(ctx context.Context, args Args) error {
			db, err := awaitDatabase(ctx, t, args)
			if err != nil {
				return err
			}
			return use(ctx, db)
		}
	}
	return &estate{T: t, write: withDatabase(writeEveryType), read: withDatabase(roundTripIntact)}
}

// skipUnlessDeletable skips the checks, and reports that it did, if the profile cannot ask for backups to be deleted.
func (e *estate) skipUnlessDeletable(ctx context.Context, checks []string) bool {
	if e.CanDeleteBackups() {
		return false
	}
	e.skip(ctx, fmt.Errorf("%w: the profile's resource does not use .DeleteBackups", errors.ErrUnsupported), checks...)
	return true
}

// openBucket waits for the server that was started, and tells the operator of it.
func (e *estate) openBucket(ctx context.Context) (err error) {
	if e.bucket, err = e.OpenBucket(ctx, e.store); err != nil {
		return err
	}
	return e.Do(ctx, OpStore, Args{Store: e.store})
}

// holding is one database of an estate. Its objects in the bucket are those with its UID in their keys, or
// what the profile gives in place of that.
type holding struct {
	*estate
	args Args
	uid  string
	// keyPart is what its keys hold, and earlier are the keys that held that before it was made: a namesake's.
	keyPart string
	earlier []string
	// foreign says that its resource is of another API group than that whose layout of a bucket we know.
	foreign bool
	// err is why its set-up did not succeed.
	err error
}

func (e *estate) holding(name string, deleteBackups bool) *holding {
	return &holding{estate: e, args: Args{Name: name, Members: 1, DeleteVolumes: true, Store: e.store, DeleteBackups: deleteBackups}}
}

// ask starts an operation that creates the database.
func (h *holding) ask(ctx context.Context, operation string) (Operation, error) {
	if err := h.learnLayout(ctx); err != nil {
		return nil, err
	}
	op, err := h.Start(ctx, operation, h.args)
	if err != nil {
		return nil, err
	}
	resource, err := h.fetch(ctx, OpDelete, h.args)
	if resource == nil {
		return nil, errors.Join(fmt.Errorf("the operation %s left no resource for %s", operation, h.args.Name), err)
	}
	h.uid, h.foreign = string(resource.GetUID()), resource.GroupVersionKind().Group != orphan.Group
	h.keyPart = cmp.Or(h.keyPart, h.uid)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.keyParts = append(h.keyParts, h.keyPart)
	return op, nil
}

func (e *estate) ownLayout() bool { return e.Declares(declaration.OwnBucketLayout) }

func (h *holding) learnLayout(ctx context.Context) (err error) {
	if !h.ownLayout() || h.args.Store.Name == "" {
		return nil
	}
	if h.keyPart, err = h.Declared.BackupKeys(h.args); err == nil && h.bucket != nil {
		h.earlier, err = h.keysWith(ctx, h.keyPart)
	}
	return err
}

// halfMake returns once the creation is failing, and has put something into the bucket.
func (h *holding) halfMake(ctx context.Context, operation string) error {
	op, err := h.ask(ctx, operation)
	if err != nil {
		return err
	}
	return h.awaitHalfMade(ctx, op)
}

func (h *holding) awaitHalfMade(ctx context.Context, creation Operation) error {
	if err := creation.Wait(ctx); err != nil {
		return err
	}
	// An operator that has made nothing has done no wrong, but has shown nothing either.
	return notTheSubjects(Await(ctx, "the creation of "+h.args.Name+" to put something into the bucket", patience, func(ctx context.Context) error {
		keys, err := h.keys(ctx)
		if err == nil && len(keys) == 0 {
			err = fmt.Errorf("no key holds the UID %s", h.uid)
		}
		return err
	}))
}

// fetch returns the object of an operation as it is now, or nil.
func (e *estate) fetch(ctx context.Context, operation string, args Args) (*unstructured.Unstructured, error) {
	o, err := e.ObjectOf(operation, args)
	if err != nil {
		return nil, err
	}
	if err := e.Client().Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return o, nil
}

// resource returns nil once the database is gone, even if a namesake has come.
func (h *holding) resource(ctx context.Context) (*unstructured.Unstructured, error) {
	o, err := h.fetch(ctx, OpDelete, h.args)
	if o == nil || string(o.GetUID()) != h.uid {
		return nil, err
	}
	return o, nil
}

// editFinalizers returns the resource as it was written, or nil if it is gone.
func (h *holding) editFinalizers(ctx context.Context, edit func([]string) []string) (*unstructured.Unstructured, error) {
	for {
		o, err := h.resource(ctx)
		if o == nil {
			return nil, err
		}
		patch := client.MergeFromWithOptions(o.DeepCopy(), client.MergeFromWithOptimisticLock{})
		o.SetFinalizers(edit(o.GetFinalizers()))
		if err := h.Client().Patch(ctx, o, patch); !apierrors.IsConflict(err) {
			return o, client.IgnoreNotFound(err)
		}
	}
}

func (e *estate) keysWith(ctx context.Context, part string) ([]string, error) {
	objects, err := e.bucket.List(ctx, "")
	var keys []string
	for _, object := range objects {
		if strings.Contains(object.Key, part) {
			keys = append(keys, object.Key)
		}
	}
	return keys, err
}

func (h *holding) keys(ctx context.Context) ([]string, error) {
	keys, err := h.keysWith(ctx, h.keyPart)
	return slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(h.earlier, key) }), err
}

// purged returns nil if the bucket holds nothing of the database's.
func (h *holding) purged(ctx context.Context) error {
	keys, err := h.keys(ctx)
	if err == nil && len(keys) > 0 {
		err = fmt.Errorf("the bucket still holds %v", keys)
	}
	return err
}

// awaitRemoved waits for a deletion, and then takes neither the resource's end nor the prefix's on trust.
func (h *holding) awaitRemoved(ctx context.Context, deletion Operation) error {
	if err := deletion.Wait(ctx); err != nil {
		return err
	}
	if err := h.awaitGone(ctx); err != nil {
		return err
	}
	return h.awaitPurged(ctx)
}

func (h *holding) awaitGone(ctx context.Context) error {
	return Await(ctx, "the resource "+h.args.Name+" to go", patience, func(ctx context.Context) error {
		o, err := h.resource(ctx)
		if o != nil {
			err = fmt.Errorf("it is held by %v", o.GetFinalizers())
		}
		return err
	})
}

func (h *holding) awaitPurged(ctx context.Context) error {
	err := Await(ctx, "the objects of "+h.args.Name+", whose resource is gone, to leave the bucket", afterlife, h.purged)
	if _, unanswered := h.keys(ctx); err != nil && unanswered != nil {
		return unanswered // the operator is not to blame for the S3 server
	}
	return err
}

// remove deletes the database, and returns once it has left nothing in the bucket.
func (h *holding) remove(ctx context.Context) error {
	deletion, err := h.Start(ctx, OpDelete, h.args)
	if err != nil {
		return err
	}
	return h.awaitRemoved(ctx, deletion)
}

// stock is objects of a bucket, with their content.
type stock map[string][]byte

func (e *estate) stockWith(ctx context.Context, part string) (stock, error) {
	keys, err := e.keysWith(ctx, part)
	s := stock{}
	for _, key := range keys {
		if err == nil {
			s[key], err = e.bucket.Read(ctx, key)
		}
	}
	return s, err
}

func (s stock) sortedKeys() []string { return slices.Sorted(maps.Keys(s)) }

// intactIn returns a violation unless now has every object, byte for byte.
func (s stock) intactIn(now stock, after string) error {
	for _, key := range s.sortedKeys() {
		switch content, there := now[key]; {
		case !there:
			return Violation("%s is gone from the bucket after %s", key, after)
		case !bytes.Equal(content, s[key]):
			return Violation("%s has other content after %s", key, after)
		}
	}
	return nil
}
