package run

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
)

// inventory is the hashes of what a run really uses, and the means to read each from its source again.
type inventory struct {
	harness string
	before  []evidence.Input
	reread  []func() (string, error)
}

func takeInventory(s *subject.Subject, store *image.Store, pins map[string]image.Pin) (inventory, error) {
	var inv inventory
	add := func(name, sum string, reread func() (string, error)) {
		inv.before = append(inv.before, evidence.Input{Name: name, SHA256: sum})
		inv.reread = append(inv.reread, reread)
	}
	program, err := os.Executable()
	if err == nil {
		inv.harness, err = hashFile("/proc/self/exe")
	}
	if err != nil {
		return inv, fmt.Errorf("hashing the harness: %w", err)
	}
	add("harness", inv.harness, func() (string, error) { return hashFile(program) })
	for _, file := range s.Files {
		add(file.Name, hash(file.Source()), func() (string, error) {
			data, err := file.Current()
			return hash(data), err
		})
	}
	for _, role := range slices.Sorted(maps.Keys(pins)) {
		sum := strings.TrimPrefix(pins[role].Manifest, "sha256:")
		add("image/"+role, sum, func() (string, error) { return sum, store.Check(pins[role]) })
	}
	return inv, nil
}

// again takes the inventory anew. What can no longer be read is left out.
func (inv inventory) again() []evidence.Input {
	var after []evidence.Input
	for i, reread := range inv.reread {
		if sum, err := reread(); err == nil {
			after = append(after, evidence.Input{Name: inv.before[i].Name, SHA256: sum})
		}
	}
	return after
}

// profileHash covers the manifests too, since a flag or a grant in them changes what is qualified. So
// does what the command line replaces.
func profileHash(s *subject.Subject, sizes []int) string {
	var sums []byte
	for _, file := range s.Files {
		sums = fmt.Appendln(sums, hash(file.Source()))
	}
	for _, setting := range s.Set {
		sums = fmt.Appendf(sums, "set %q\n", setting)
	}
	if sizes != nil {
		sums = fmt.Appendln(sums, "sizes", sizes)
	}
	return hash(sums)
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func hashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum, _, err := v1.SHA256(f)
	return sum.Hex, err
}
