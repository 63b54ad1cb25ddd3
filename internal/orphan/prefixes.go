package orphan

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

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
