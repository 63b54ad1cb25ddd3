package draft

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/render"
)

// collector gathers the objects that install the operator, and where each came from.
type collector struct {
	*Draft
	objects []*unstructured.Unstructured
	origin  map[string]string
}

func (d *Draft) readManifests() ([]*unstructured.Unstructured, error) {
	in := &collector{Draft: d, origin: map[string]string{}}
	for _, path := range d.options.Manifests {
		read := in.readFiles
		if render.IsChart(path) {
			read = in.readChart
		} else if render.IsKustomization(path) {
			read = in.readKustomization
		}
		if err := read(path); err != nil {
			return nil, err
		}
	}
	if len(d.options.Values) > 0 && d.Install.Chart == nil {
		return nil, errors.New("--values is for a Helm chart, and none of the inputs is one")
	}
	return in.objects, nil
}

// add returns the input's path as the profile names it.
func (in *collector) add(path string, objects []*unstructured.Unstructured) (string, error) {
	for _, o := range objects {
		id := describe(o) + " in " + o.GetNamespace() + " of " + o.GroupVersionKind().Group
		if first, again := in.origin[id]; again {
			return "", fmt.Errorf("the %s is in %s and again in %s; give only what you would apply together", describe(o), first, path)
		}
		in.origin[id] = path
	}
	in.objects = append(in.objects, objects...)
	return in.fromProfile(path)
}

func (in *collector) readChart(path string) error {
	if in.Install.Chart != nil {
		return fmt.Errorf("%s is a second Helm chart, and a profile has one; give the output of 'helm template --include-crds' for the other", path)
	}
	objects, err := parseRendered(render.Chart(path, in.options.Values, "", in.Kubernetes))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if jobs := ofKind(filter(objects, render.LeftOut), "Job", "Pod"); len(jobs) > 0 {
		in.toDo("install.chart", "these hooks are not run: %s; if the operator needs what one makes, add that under install.manifests", list(jobs, describe))
	}
	chart := &subject.Chart{}
	for _, file := range in.options.Values {
		if file, err = in.fromProfile(file); err != nil {
			return err
		}
		chart.Values = append(chart.Values, file)
	}
	in.Install.Chart = chart
	chart.Path, err = in.add(path, slices.DeleteFunc(objects, render.LeftOut))
	return err
}

func (in *collector) readKustomization(path string) error {
	objects, unbuilt := parseRendered(render.Kustomization(path))
	if unbuilt == nil {
		path, err := in.add(path, objects)
		in.Install.Kustomize = append(in.Install.Kustomize, path)
		return err
	}
	// Before Assay ran kustomize it took such a folder's files as they are, and that must go on working.
	if in.readFiles(path) != nil {
		return fmt.Errorf("%s: %w", path, unbuilt)
	}
	in.toDo("install.manifests", "the files of %s are taken as they are, after this error: %v", path, unbuilt)
	return nil
}

func parseRendered(manifests []byte, err error) ([]*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	return subject.ParseInstall(manifests)
}

// readFiles names each file of a folder in the profile, so that one added later installs nothing unasked.
func (in *collector) readFiles(path string) error {
	files, err := subject.ManifestFiles(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file != path && (sameFile(file, in.options.Sample) || sameFile(file, in.options.Out)) {
			continue
		}
		objects, err := subject.ReadManifests(file)
		named := ""
		if err == nil {
			named, err = in.add(file, objects)
		}
		if err != nil {
			return withKustomizeHint(err, file)
		}
		in.Install.Manifests = append(in.Install.Manifests, named)
	}
	return nil
}

// withKustomizeHint is for a file that may be a patch, and so no whole manifest.
func withKustomizeHint(err error, file string) error {
	for folder := filepath.Dir(file); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if render.IsKustomization(folder) {
			return fmt.Errorf("%w; the file is in the kustomize folder %s, so give the one folder that you would give to 'kubectl apply -k'", err, folder)
		}
	}
	return err
}
