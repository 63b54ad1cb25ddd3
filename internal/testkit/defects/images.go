package defects

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Images returns the names of the images that hold the given defects, in order.
func Images(all []Defect) (names []string) {
	for _, d := range all {
		names = append(names, d.Image)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Within returns each defect of an image once. The name of a defect stands for an image with it alone.
func Within(all []Defect, image string) ([]Defect, error) {
	list := slices.DeleteFunc(slices.Clone(all), func(d Defect) bool { return d.Image != image && d.Name != image })
	if len(list) == 0 {
		return nil, fmt.Errorf("there is no defect or image %q; the images are %s", image, strings.Join(Images(all), ", "))
	}
	return slices.CompactFunc(list, func(a, b Defect) bool { return a.Name == b.Name }), nil
}

// Apply applies the patches one after another to the sources under root, which is no repository.
func Apply(ctx context.Context, root string, list []Defect) error {
	for _, d := range list {
		apply := exec.CommandContext(ctx, "git", "apply", "--verbose")
		apply.Dir, apply.Stdin = root, bytes.NewReader(d.Patch)
		// Inside another repository, git would pass over the paths in silence.
		apply.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(root), "LC_ALL=C")
		if out, err := apply.CombinedOutput(); err != nil {
			return fmt.Errorf("%s.patch does not apply: %w\n%s", d.Name, err, out)
		} else if !bytes.Contains(out, []byte("Applied patch operator/")) {
			return fmt.Errorf("%s.patch changes nothing under operator/:\n%s", d.Name, out)
		}
	}
	return nil
}

// checkSharing refuses an image in which one defect's failure could pass for another's.
func checkSharing(all []Defect) error {
	for _, a := range all {
		for _, b := range all {
			switch {
			case a.Name == b.Name:
			case a.Image == b.Name:
				return fmt.Errorf("%s.patch: the image %s has the name of a defect", a.Name, a.Image)
			case a.Image == b.Image && a.Scenario == b.Scenario && a.Check == b.Check:
				return fmt.Errorf("%s and %s share the image %s and both name %s in %s, so either could hide that the other is missed",
					a.Name, b.Name, a.Image, a.Check, a.Scenario)
			}
		}
	}
	return nil
}
