package fault

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// KillTogether kills several containers once each kill is ready. One after the other, the first
// container would run again before the last had ended. If one kill cannot get ready, none is made.
func (in *Injector) KillTogether(ctx context.Context, targets []Target) ([]*Fault, error) {
	kills := make([]*Fault, len(targets))
	return kills, together(ctx, len(targets), func(ctx context.Context, i int, cue func(context.Context) error) (err error) {
		kills[i], err = in.inject(ctx, KindKillContainer, targets[i], in.killer(targets[i], cue))
		return err
	})
}

// together runs n actions at once. Their cue returns when all have called it, or fails when one has failed.
func together(ctx context.Context, n int, act func(ctx context.Context, i int, cue func(context.Context) error) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	waiting, ready := 0, make(chan struct{})
	cue := func(ctx context.Context) error {
		mu.Lock()
		if waiting++; waiting == n {
			close(ready)
		}
		mu.Unlock()
		select {
		case <-ready:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for i := range n {
		group.Go(func() error { return act(ctx, i, cue) })
	}
	return group.Wait()
}
