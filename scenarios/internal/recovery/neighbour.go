package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/scenarios/sdk"
)

const (
	// neighbourName begins with the source's, so that a prefix which lacks its separator takes in both.
	neighbourName = "source-b"
	// neighbourKeeps is more than its plan will make.
	neighbourKeeps = 20
)

// backUpNeighbour returns good backups of the neighbour: a plan's if there can be one, since those look most like the source's.
func (u *unhappyPaths) backUpNeighbour(ctx context.Context) ([]string, error) {
	if u.lacksPlan() != nil {
		const name = "neighbour"
		if err := u.ask(ctx, u.other, name); err != nil {
			return nil, err
		}
		h, err := u.ledger.awaitEnd(ctx, name)
		if end := h.fateOf(name); !end.good {
			return nil, errors.Join(fmt.Errorf("the neighbour's backup did not succeed: %s", end.state), err)
		}
		return []string{name}, nil
	}
	p, err := u.startPlan(ctx, u.other, neighbourKeeps)
	if err != nil {
		return nil, err
	}
	err = p.awaitGood(ctx, 1)
	h, unended := p.suspend(ctx)
	return h.where(isGood), errors.Join(err, unended)
}

// judgeOthers is about the backups that were there before the plan, as were the given objects.
func (p *plan) judgeOthers(ctx context.Context, before []minio.ObjectInfo) (string, error) {
	h, err := p.ledger.read()
	if err := errors.Join(judgeNoneRemoved(h, p.older), err); err != nil {
		return "", err
	}
	after, err := p.bucket.List(ctx, "")
	if err != nil {
		return "", err
	}
	changed := changedKeys(before, after)
	if len(changed) == 0 {
		return fmt.Sprintf("the source's plan removed no other backup, and changed none of the %d objects that were in the bucket", len(before)), nil
	}
	// An operator may rewrite an index or clear away a failed attempt, so only a restore can tell.
	restored, count := maps.Clone(p.restored), 0
	for _, name := range slices.Sorted(maps.Keys(restored)) {
		if slices.Contains(p.older, name) {
			count, err = count+1, errors.Join(err, p.drill(ctx, restored[name], name))
		}
	}
	if err != nil {
		return "", fmt.Errorf("while the source's plan ran, the objects %.300v changed or went; %w", changed, err)
	}
	return fmt.Sprintf("the source's plan removed no other backup; %d objects changed or went, and the %d other backups still restored", len(changed), count), nil
}

func judgeNoneRemoved(h history, others []string) error {
	if lost := h.where(func(f fate) bool { return f.good && f.removed && slices.Contains(others, f.name) }); len(lost) > 0 {
		return sdk.Violation("the good backups %v were removed, although they are not those of the source's plan", lost)
	}
	return nil
}

func changedKeys(before, after []minio.ObjectInfo) (keys []string) {
	for _, was := range before {
		if !slices.ContainsFunc(after, func(is minio.ObjectInfo) bool { return is.Key == was.Key && is.ETag == was.ETag && is.Size == was.Size }) {
			keys = append(keys, was.Key)
		}
	}
	return keys
}
