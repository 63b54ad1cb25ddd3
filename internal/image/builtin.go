//go:build linux

package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/sudo"
)

// Role names an image that Assay assembles itself.
type Role string

// The built-in images. None but Postgres has a shell.
const (
	// Operator has /assay-operator as its entry point.
	Operator Role = "operator"
	// Agent has /assay-agent as its entry point and "pause" as its default argument. It alone runs as root by default.
	Agent Role = "agent"
	// Mongod has mongod on PATH.
	Mongod Role = "mongod"
	// Mongod7 is Mongod with MongoDB 7.0.
	Mongod7 Role = "mongod7"
	// MongoTools has mongodump and mongorestore on PATH.
	MongoTools Role = "mongotools"
	// Postgres has toolchain.PostgresPrograms on PATH.
	Postgres Role = "postgres"
	// S3 has SeaweedFS's weed on PATH.
	S3 Role = "s3"
)

// Roles lists the built-in images.
func Roles() []Role { return []Role{Operator, Agent, Mongod, Mongod7, MongoTools, Postgres, S3} }

// installers get the programs of the images that are not made of Assay's own.
var installers = map[Role]func(ctx context.Context, cache string, progress io.Writer) (*toolchain.Tools, error){
	Mongod:     toolchain.EnsureMongoDB,
	Mongod7:    toolchain.EnsureMongoDB7,
	MongoTools: toolchain.EnsureMongoTools,
	Postgres:   toolchain.EnsurePostgres,
	S3:         toolchain.EnsureSeaweedFS,
}

const (
	nonRoot    = "65532:65532"
	programDir = "/usr/local/bin"
	// assemblyVersion must change whenever the same recipe would give different bytes.
	assemblyVersion = 1
)

// Sources says where the programs of the built-in images are.
type Sources struct {
	// BinDir holds assay-operator and assay-agent. The default is the running program's folder.
	BinDir string
	// Progress, unless it is nil, is told of programs that have to be installed first.
	Progress io.Writer

	tools *toolchain.Tools
}

func (from Sources) install(ctx context.Context, role Role) (*toolchain.Tools, error) {
	cache, err := toolchain.CacheDir()
	if err != nil {
		return nil, err
	}
	return installers[role](ctx, cache, cmp.Or(from.Progress, io.Discard))
}

// Builtin assembles an image, unless the store has one made from the same files.
func (s *Store) Builtin(ctx context.Context, role Role, from Sources) (_ Pin, err error) {
	if installers[role] != nil {
		if from.tools, err = from.install(ctx, role); err != nil {
			return Pin{}, err
		}
	}
	r, err := from.recipe(role)
	if err != nil {
		return Pin{}, fmt.Errorf("the %s image: %w", role, err)
	}
	pin, err := s.assembleOnce(ctx, r)
	if err != nil {
		return Pin{}, fmt.Errorf("assemble the %s image: %w", role, err)
	}
	return pin, nil
}

func (from Sources) recipe(role Role) (recipe, error) {
	switch role {
	case Operator, Agent:
		program, err := from.Program(role)
		if err != nil {
			return recipe{}, err
		}
		return ownRecipe(role, program)
	case Mongod, Mongod7:
		r, err := from.toolRecipe(role, "mongod")
		// By default, a table for 33,000 operations at once takes about half of a small member's memory.
		r.Config.Env = []string{"WIREDTIGER_CONFIG=session_max=4096"}
		return r, err
	case MongoTools:
		return from.toolRecipe(role, "mongodump", "mongorestore")
	case Postgres:
		return from.postgresRecipe()
	case S3:
		return from.toolRecipe(role, "weed")
	}
	return recipe{}, fmt.Errorf("no such built-in image; there are %v", Roles())
}

// Program returns the path of the operator or the agent.
func (from Sources) Program(role Role) (string, error) {
	dir, name := from.BinDir, "assay-"+string(role)
	if dir == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		dir = filepath.Dir(self)
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s must be beside assay (`make build` or `go install ./cmd/...` puts it there): %w", name, err)
	}
	return filepath.Abs(path)
}

// ownRecipe includes libraries too, since a plain `go install` links against the C library.
func ownRecipe(role Role, program string) (recipe, error) {
	target := "/assay-" + string(role)
	r := recipe{Role: role, Config: v1.Config{Entrypoint: []string{target}, User: nonRoot}}
	if role == Agent {
		r.Config.Cmd, r.Config.User = []string{"pause"}, ""
	}
	err := r.addProgram(program, target, "")
	return r, err
}

func (from Sources) toolRecipe(role Role, programs ...string) (recipe, error) {
	r := recipe{Role: role, Config: v1.Config{Cmd: programs[:1], User: nonRoot}}
	for _, program := range programs {
		if err := r.addProgram(from.tools.Path(program), programDir+"/"+program, filepath.Join(from.tools.Conda, "lib")); err != nil {
			return recipe{}, err
		}
	}
	if role == S3 {
		return r, nil
	}
	err := r.hostHelper()
	return r, err
}

// assembleOnce remembers each pin under the recipe and the state of its files, which spares a warm
// run from writing the image. It is still verified, and assembled anew if the store has damaged it.
func (s *Store) assembleOnce(ctx context.Context, r recipe) (Pin, error) {
	key, err := json.Marshal(r)
	if err != nil {
		return Pin{}, err
	}
	memo := filepath.Join(s.dir, "built", fmt.Sprintf("%s-%d-%x.json", r.Role, assemblyVersion, sha256.Sum256(key)))
	var pin Pin
	if saved, err := os.ReadFile(memo); err == nil && json.Unmarshal(saved, &pin) == nil && s.verify(ctx, pin) == nil {
		return pin, nil
	}
	if pin, err = s.assemble(ctx, r); err != nil {
		return Pin{}, err
	}
	saved, err := json.Marshal(pin)
	if err != nil {
		return Pin{}, err
	}
	if err := renameio.WriteFile(memo, saved, 0o644, renameio.WithTempDir(filepath.Join(s.dir, "partial"))); err != nil {
		return Pin{}, err
	}
	return pin, sudo.Give(memo)
}
