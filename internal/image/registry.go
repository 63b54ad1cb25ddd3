package image

import (
	"net/http"
	"path/filepath"

	"github.com/assay/assay/internal/agent/pullserver"
)

// Registry serves the store for pulling: by digest alone, under any repository name.
func (s *Store) Registry() http.Handler { return pullserver.Handler(filepath.Join(s.dir, "blobs")) }
