package orphan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/backupstore"
)

const markersAtOnce = 8

// databaseFolder matches NAMESPACE/NAME-UID/ right below a store's prefix. A copy that lies deeper is someone's own.
var databaseFolder = regexp.MustCompile(`^[^/]+/[^/]+-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/`)

func prefixes(ctx context.Context, s *Scope) (items []Item, err error) {
	for i, st := range s.stores {
		// Two Secrets may describe one place.
		if slices.ContainsFunc(s.stores[:i], func(other *store) bool { return other.url(other.Prefix) == st.url(st.Prefix) }) {
			continue
		}
		folders, err := s.folders(ctx, st)
		if err != nil {
			return nil, err
		}
		if items, err = s.appendPrefixes(ctx, items, st, folders); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// folders sums up a store by database, and what belongs to none by its top folder.
func (s *Scope) folders(ctx context.Context, st *store) (map[string]*tally, error) {
	var inner []string
	for _, other := range s.stores {
		if other.url("") == st.url("") && len(other.Prefix) > len(st.Prefix) {
			inner = append(inner, other.Prefix)
		}
	}
	folders := map[string]*tally{}
	add := func(object minio.ObjectInfo) {
		rest := strings.TrimPrefix(object.Key, st.Prefix)
		folder := databaseFolder.FindString(rest)
		if folder == "" {
			// Some servers list a folder as an empty object.
			if strings.HasSuffix(object.Key, "/") && object.Size == 0 ||
				slices.ContainsFunc(inner, func(prefix string) bool { return strings.HasPrefix(object.Key, prefix) }) {
				return
			}
			folder = rest[:strings.Index(rest, "/")+1]
		}
		if folder = st.Prefix + folder; folders[folder] == nil {
			folders[strings.Clone(folder)] = &tally{}
		}
		folders[folder].add(object)
	}
	if len(s.Namespaces) == 0 {
		return folders, st.each(ctx, st.Prefix, add)
	}
	for _, namespace := range s.Namespaces {
		if err := st.each(ctx, st.Prefix+namespace+"/", add); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

// appendPrefixes reads the markers of only those folders whose UID no database has.
func (s *Scope) appendPrefixes(ctx context.Context, items []Item, st *store, folders map[string]*tally) ([]Item, error) {
	l, err := s.liveDatabases(ctx, s.Namespaces)
	if err != nil {
		return nil, err
	}
	// With room for all, no append moves an item that is being filled in.
	items = slices.Grow(items, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(markersAtOnce)
	for folder, t := range folders {
		match := databaseFolder.FindStringSubmatch(strings.TrimPrefix(folder, st.Prefix))
		if match == nil {
			items = append(items, st.unmarked(folder, *t))
		} else if !l.uids[match[1]] {
			items = append(items, Item{})
			item := &items[len(items)-1]
			group.Go(func() (err error) {
				if *item, err = st.describe(ctx, folder, *t); item.State == Orphaned || item.State == Retained {
					item.Remove = s.purger(st, folder, item.State)
				}
				return err
			})
		}
	}
	return items, group.Wait()
}

// purger needs to remember no owner: a marker counts only in the folder that its owner's UID gives.
func (s *Scope) purger(st *store, folder string, scanned State) func(context.Context, time.Duration) error {
	return func(ctx context.Context, minAge time.Duration) error {
		now, err := st.look(ctx, folder)
		switch {
		case err != nil || now.Objects == 0:
			return err
		case now.State != scanned:
			return kept("its marker has changed since the scan")
		}
		if err := oldEnough(now.Since, minAge); err != nil {
			return err
		}
		if err := s.confirmUnread(ctx, folder); err != nil {
			return err
		}
		if err := s.confirmGone(ctx, KindPrefix, now.Owner); err != nil {
			return err
		}
		return backupstore.Purge(ctx, st.s3, st.Config, folder)
	}
}

const (
	storeTries = 3
	maxMarker  = 64 << 10
)

// store is one bucket, or the part of it under a prefix.
type store struct {
	backupstore.Config
	name, cluster string
	s3            *minio.Client
}

func (s *Scope) openStores(ctx context.Context) error {
	open := func(secret *corev1.Secret) error {
		config, err := backupstore.Parse(secret.Data)
		if err != nil {
			return fmt.Errorf("the store %s: %w", secret.Name, err)
		}
		s3, transport, err := config.Connect(storeTries)
		if err != nil {
			return fmt.Errorf("the store %s: %w", secret.Name, err)
		}
		if s.Dial != nil {
			transport.DialContext, transport.Proxy = s.Dial, nil
		}
		context.AfterFunc(ctx, transport.CloseIdleConnections)
		s.stores = append(s.stores, &store{Config: config, name: secret.Name, cluster: s.cluster, s3: s3})
		return nil
	}
	if len(s.Stores) == 0 {
		return each(ctx, s.Client, secretKind, []string{s.OperatorNamespace}, open, client.MatchingLabels{storeLabel: "true"})
	}
	for i := range s.Stores {
		if err := open(&s.Stores[i]); err != nil {
			return err
		}
	}
	return nil
}

func (st *store) url(key string) string { return fmt.Sprintf("%s/%s/%s", st.Endpoint, st.Bucket, key) }

func (st *store) each(ctx context.Context, prefix string, visit func(minio.ObjectInfo)) error {
	if err := backupstore.Each(ctx, st.s3, st.Bucket, prefix, func(object minio.ObjectInfo) error {
		visit(object)
		return nil
	}); err != nil {
		return fmt.Errorf("listing %s of the store %s: %w", st.url(prefix), st.name, err)
	}
	return nil
}

// tally sums up a folder.
type tally struct {
	objects int
	bytes   int64
	newest  time.Time
}

func (t *tally) add(object minio.ObjectInfo) {
	t.objects++
	t.bytes += object.Size
	if object.LastModified.After(t.newest) {
		t.newest = object.LastModified
	}
}

// look describes a folder as it is now.
func (st *store) look(ctx context.Context, folder string) (Item, error) {
	var t tally
	if err := st.each(ctx, folder, t.add); err != nil {
		return Item{}, err
	}
	return st.describe(ctx, folder, t)
}

func (st *store) unmarked(folder string, t tally) Item {
	return Item{
		ID: "prefix/" + st.name + "/" + strings.TrimPrefix(folder, st.Prefix), Kind: KindPrefix, State: Unmarked,
		Bytes: t.bytes, Objects: t.objects, Since: t.newest,
	}
}

// describe gives a folder the state that it has if its owner is gone.
func (st *store) describe(ctx context.Context, folder string, t tally) (Item, error) {
	item := st.unmarked(folder, t)
	content, err := st.read(ctx, folder+backupstore.MarkerFile)
	if answer, _ := errors.AsType[minio.ErrorResponse](err); answer.Code == minio.NoSuchKey {
		return item, nil
	} else if err != nil {
		return item, fmt.Errorf("reading %s: %w", st.url(folder+backupstore.MarkerFile), err)
	}
	var m backupstore.Marker
	switch {
	case json.Unmarshal(content, &m) != nil || m.Cluster == "" || m.Namespace == "" || m.Name == "" || m.UID == "":
		item.Note = "its marker is damaged"
	case st.Prefix+m.Folder() != folder:
		item.Note = "its marker is that of another folder"
	case m.Cluster != st.cluster:
		item.Owner, item.State, item.Note = m.Owner, Foreign, "cluster "+m.Cluster
	case m.Policy == backupstore.PolicyDelete:
		item.Owner, item.State = m.Owner, Orphaned
	default:
		item.Owner, item.State = m.Owner, Retained
	}
	return item, nil
}

func (st *store) read(ctx context.Context, key string) ([]byte, error) {
	body, _, _, err := minio.Core{Client: st.s3}.GetObject(ctx, st.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxMarker))
}
