package engine

import "context"

// Samples is about a small, fixed set of the application's data, with a value of every type and an index.
type Samples interface {
	WriteSample(ctx context.Context) error
	// SampleIntact returns a Violation unless the client finds all of it at once.
	SampleIntact(ctx context.Context, c Client) error
}
