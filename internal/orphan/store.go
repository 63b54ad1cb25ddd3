package orphan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/backupstore"
)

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
