// Package tenant follows the databases of one namespace and their objects in a bucket, for the scenarios that delete them.
package tenant

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// Tenant is a namespace whose databases keep things in a real bucket.
type Tenant struct {
	*sdk.T
	Store  sdk.Store
	Bucket *sdk.Bucket
	// Write puts a value of every type into a database, and Read compares them.
	Write, Read func(context.Context, sdk.Args) error

	mu sync.Mutex
	// keyParts has the KeyPart of each of its databases.
	keyParts []string
}

// New returns a tenant that has no bucket yet.
func New(t *sdk.T) *Tenant {
	withDatabase := func(use func(context.Context, *sdk.Database) error) func(context.Context, sdk.Args) error {
		return func(ctx context.Context, args sdk.Args) error {
			db, err := sdk.AwaitDatabase(ctx, t, args)
			if err != nil {
				return err
			}
			return use(ctx, db)
		}
	}
	return &Tenant{T: t, Write: withDatabase(writeEveryType), Read: withDatabase(everyTypeIntact)}
}

// ConnectBucket waits for the server that was started, and tells the operator of it.
func (tn *Tenant) ConnectBucket(ctx context.Context) (err error) {
	if tn.Bucket, err = tn.OpenBucket(ctx, tn.Store); err != nil {
		return err
	}
	return tn.Do(ctx, sdk.OpStore, sdk.Args{Store: tn.Store})
}

// NewDB describes a database with one member, and does not create it.
func (tn *Tenant) NewDB(name string, deleteBackups bool) *DB {
	return &DB{Tenant: tn, Args: sdk.Args{Name: name, Members: 1, DeleteVolumes: true, Store: tn.Store, DeleteBackups: deleteBackups}}
}

// OwnLayout says whether the operator chooses the keys of its backups.
func (tn *Tenant) OwnLayout() bool { return tn.Declares(declaration.OwnBucketLayout) }

// Fetch returns the object of an operation as it is now, or nil.
func (tn *Tenant) Fetch(ctx context.Context, operation string, args sdk.Args) (*unstructured.Unstructured, error) {
	o, err := tn.ObjectOf(operation, args)
	if err != nil {
		return nil, err
	}
	if err := tn.Client().Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return o, nil
}

// KeysWith returns the bucket's keys that contain part.
func (tn *Tenant) KeysWith(ctx context.Context, part string) ([]string, error) {
	objects, err := tn.Bucket.List(ctx, "")
	var keys []string
	for _, object := range objects {
		if strings.Contains(object.Key, part) {
			keys = append(keys, object.Key)
		}
	}
	return keys, err
}

// StrayKeys are the new keys that belong to none of the databases.
func (tn *Tenant) StrayKeys(ctx context.Context, before []string) ([]string, error) {
	keys, err := tn.KeysWith(ctx, "")
	keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(before, key) })
	tn.mu.Lock()
	defer tn.mu.Unlock()
	for _, part := range tn.keyParts {
		keys = slices.DeleteFunc(keys, func(key string) bool { return strings.Contains(key, part) })
	}
	return keys, err
}

// Objects are objects of a bucket, with their content.
type Objects map[string][]byte

// ObjectsWith reads the objects whose keys contain part.
func (tn *Tenant) ObjectsWith(ctx context.Context, part string) (Objects, error) {
	keys, err := tn.KeysWith(ctx, part)
	s := Objects{}
	for _, key := range keys {
		if err == nil {
			s[key], err = tn.Bucket.Read(ctx, key)
		}
	}
	return s, err
}

// SortedKeys returns their keys.
func (s Objects) SortedKeys() []string { return slices.Sorted(maps.Keys(s)) }

// IntactIn returns a violation unless now has every object, byte for byte.
func (s Objects) IntactIn(now Objects, after string) error {
	for _, key := range s.SortedKeys() {
		switch content, there := now[key]; {
		case !there:
			return sdk.Violation("%s is gone from the bucket after %s", key, after)
		case !bytes.Equal(content, s[key]):
			return sdk.Violation("%s has other content after %s", key, after)
		}
	}
	return nil
}

func writeEveryType(ctx context.Context, db *sdk.Database) error {
	return engines.Of(db).WriteEveryType(ctx)
}

func everyTypeIntact(ctx context.Context, db *sdk.Database) error {
	return engines.Of(db).EveryTypeIntact(ctx)
}
