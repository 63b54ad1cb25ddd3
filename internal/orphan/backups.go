package orphan

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// dependent is a backup, a plan or a restore.
type dependent struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Database string `json:"database"`
		From     struct {
			Backup string `json:"backup"`
			Path   string `json:"path"`
		} `json:"from"`
	} `json:"spec"`
	Status struct {
		DatabaseUID string   `json:"databaseUID"`
		Phase       string   `json:"phase"`
		Location    location `json:"location"`
	} `json:"status"`
}

type location struct {
	Store  string `json:"store"`
	Bucket string `json:"bucket"`
	Path   string `json:"path"`
}

// dependents returns the orphans of a kind, with the folders that they name by id. One that has never had
// a database is waiting for it, and has lost nothing.
func (s *Scope) dependents(ctx context.Context, kind Kind, resource schema.GroupVersionKind) ([]Item, map[string]location, error) {
	var items []Item
	folders := map[string]location{}
	if err := each(ctx, s.Client, resource, s.Namespaces, func(d *dependent) error {
		if d.Status.DatabaseUID == "" {
			return nil
		}
		r, owner := refOf(&d.ObjectMeta), s.owner(d.Namespace, d.Spec.Database, d.Status.DatabaseUID)
		item := Item{ID: r.id(kind), Kind: kind, State: Orphaned, Owner: owner, Since: r.created}
		item.Remove = func(ctx context.Context, _ time.Duration) error {
			if err := s.confirmNoRestore(ctx, []string{r.namespace}, func(restore *dependent) (bool, error) {
				return kind == KindBackup && restore.Spec.From.Backup == r.name, nil
			}); err != nil {
				return err
			}
			if err := s.confirmGone(ctx, kind, owner); err != nil {
				return err
			}
			return s.remove(ctx, resource, r)
		}
		if items = append(items, item); d.Status.Location.Path != "" {
			folders[item.ID] = d.Status.Location
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	items, err := s.ownerless(ctx, items)
	return items, folders, err
}

func plans(ctx context.Context, s *Scope) ([]Item, error) {
	items, _, err := s.dependents(ctx, KindPlan, planKind)
	return items, err
}

// backups share the state of their archives' prefix. The resource of an archive that is gone keeps nothing.
func backups(ctx context.Context, s *Scope) ([]Item, error) {
	items, folders, err := s.dependents(ctx, KindBackup, backupKind)
	if err != nil {
		return nil, err
	}
	known := map[location]*Item{}
	for i := range items {
		item := &items[i]
		at, stored := folders[item.ID]
		if !stored {
			item.Note = "it has no archive"
			continue
		}
		at.Path = path.Dir(path.Clean(at.Path)) + "/"
		j := slices.IndexFunc(s.stores, func(st *store) bool { return st.name == at.Store && st.Bucket == at.Bucket })
		if j < 0 {
			item.State, item.Note = Retained, "its store "+at.Store+" was not read, so its policy is not known"
			continue
		}
		if known[at] == nil {
			prefix, err := s.stores[j].look(ctx, at.Path)
			if err != nil {
				return nil, err
			}
			known[at] = &prefix
		}
		switch prefix := known[at]; {
		case prefix.Objects == 0:
			item.Note = "its prefix is gone"
		case prefix.State != Orphaned || prefix.Owner != item.Owner:
			item.State = Retained
		}
	}
	return items, nil
}

// confirmNoRestore returns nil unless a restore that has yet to load its archive is one that needs picks.
func (s *Scope) confirmNoRestore(ctx context.Context, namespaces []string, needs func(restore *dependent) (bool, error)) error {
	return each(ctx, s.Client, restoreKind, namespaces, func(restore *dependent) error {
		if slices.Contains([]string{"AwaitingInspection", "Completed", "Failed"}, restore.Status.Phase) {
			return nil
		}
		needed, err := needs(restore)
		if needed {
			return kept("the restore %s/%s needs it", restore.Namespace, restore.Name)
		}
		return err
	})
}

// confirmUnread looks in all namespaces, since a store may allow restores across them.
func (s *Scope) confirmUnread(ctx context.Context, prefix string) error {
	return s.confirmNoRestore(ctx, nil, func(restore *dependent) (needs bool, err error) {
		from := restore.Spec.From
		needs = strings.HasPrefix(from.Path, prefix) || strings.HasPrefix(restore.Status.Location.Path, prefix)
		if from.Backup != "" && !needs {
			err = each(ctx, s.Client, backupKind, []string{restore.Namespace}, func(backup *dependent) error {
				needs = strings.HasPrefix(backup.Status.Location.Path, prefix)
				return nil
			}, named(from.Backup))
		}
		return needs, err
	})
}
