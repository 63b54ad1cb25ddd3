package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
)

// Index is a list of images that has the tested one among them.
type Index struct {
	// Digest is empty for an OCI layout that lists its images itself.
	Digest string `json:"digest,omitempty"`
	// Listed says that Unqualified is known. It is not for an index that only a run names.
	Listed bool `json:"listed"`
	// Unqualified are its other images, none of which ran.
	Unqualified []Other `json:"unqualified"`
}

// Other is an image that never ran.
type Other struct {
	Digest   string `json:"digest"`
	Platform string `json:"platform,omitempty"`
	// Unread marks a nested index that could not be read, which stands for all images in it.
	Unread bool `json:"unread,omitempty"`
}

func (o Other) String() string {
	what := cmp.Or(o.Platform, "no platform given")
	if o.Unread {
		what += ", a nested index that could not be read"
	}
	return o.Digest + " (" + what + ")"
}

func (i Index) name() string {
	if i.Digest == "" {
		return "the OCI layout"
	}
	return "the index " + i.Digest
}

// checkIndexes keeps a release of several images from resting on the runs of one.
func (g *gate) checkIndexes(r Request) {
	if r.Index != "" || len(r.Others) > 0 {
		given := Index{Digest: r.Index, Listed: true, Unqualified: append([]Other{}, r.Others...)}
		g.Indexes = append(g.Indexes, given)
		if g.policy.RefuseUntestedImages && len(r.Others) > 0 {
			var names []string
			for _, other := range r.Others {
				names = append(names, other.String())
			}
			g.refuse("%s has images that never ran, which the policy refuses: %s; release the tested image alone", given.name(), strings.Join(names, ", "))
		}
	}
	for _, v := range g.runs {
		operator, _ := v.Run.Image(evidence.RoleOperator)
		known := slices.ContainsFunc(g.Indexes, func(i Index) bool { return i.Digest == operator.Index })
		if operator.Index == "" || operator.Manifest != g.Image || known {
			continue
		}
		g.Indexes = append(g.Indexes, Index{Digest: operator.Index, Unqualified: []Other{}})
		// A digest that was copied from the run does not show what will be released.
		if g.policy.RefuseUntestedImages && r.OnlyDigest {
			g.refuseRun(v.Run, "it took the image from the index %s, and a digest alone does not show whether that has untested images, "+
				"which the policy refuses; give --image the reference or archive that you will release", operator.Index)
		}
	}
}
