package run

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/run/progress"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/draft"
	"github.com/assay/assay/internal/subject/watch"
)

// DraftLab returns the lab on which a draft is confirmed: the request's running one, or a new one for each use.
func (request *Request) DraftLab(to io.Writer) draft.Lab {
	return func(ctx context.Context, s *subject.Subject, use func(context.Context, draft.Watch) error) error {
		r := &runner{display: progress.New(to), id: "init-" + strings.ToLower(rand.Text()[:8]), Options: Options{
			Subject: s, Lab: request.Lab.Value, Scratch: request.Scratch, MinScratch: int64(request.MinScratch),
		}}
		defer r.display.Close()
		defer r.leaveLab()
		if err := r.getReady(ctx); err != nil {
			return err
		}
		r.act = func(ctx context.Context, shared *fixture.Run) error {
			return use(ctx, watch.On(shared, func(title string) { r.display.Step("watch", title) }))
		}
		return r.onLab(ctx)
	}
}
