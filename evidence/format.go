// Package evidence defines what a run of Assay leaves behind, and writes, seals and verifies it.
package evidence

import (
	"cmp"
	"time"
)

// FormatVersion is the version of the layout that this package writes.
const FormatVersion = 1

// The reports that a run's folder holds.
const (
	ReportMarkdown = "report.md"
	ReportHTML     = "report.html"
	ReportJUnit    = "junit.xml"
)

// Verdict is the judgement of a check, a scenario or a run.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// Check is one judged statement about the subject.
type Check struct {
	ID       string  `json:"id"`
	Verdict  Verdict `json:"verdict"`
	Expected string  `json:"expected"`
	Observed string  `json:"observed"`
}

// Scenario is the content of <scenario>.evidence.json.
type Scenario struct {
	Scenario     string        `json:"scenario"`
	Verdict      Verdict       `json:"verdict"`
	Started      time.Time     `json:"started"`
	Seconds      float64       `json:"seconds"`
	Steps        []Step        `json:"steps"`
	Faults       []Fault       `json:"faults"`
	Inputs       Inputs        `json:"inputs"`
	Checks       []Check       `json:"checks"`
	Measurements []Measurement `json:"measurements"`
	// Problems are reasons, apart from any check, why the scenario cannot pass: it was
	// interrupted, or the environment broke.
	Problems []string `json:"problems,omitempty"`
	// Rules are the ids of the checks that the suite gives every scenario, beyond GenericChecks.
	Rules []string `json:"rules,omitempty"`
}

// Step is one phase of a scenario or of a run.
type Step struct {
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
}

// Fault is one injected fault and the window in which it held.
type Fault struct {
	Kind   string    `json:"kind"`
	Target string    `json:"target"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	// Proofs are the observations that show that the fault took effect, held and healed.
	Proofs []string `json:"proofs"`
	// Injector is what made the fault: assay or chaos-mesh. Evidence that names none means assay.
	Injector string `json:"injector,omitempty"`
}

// Measurement is a figure that a scenario recorded and no check depends on.
type Measurement struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// Inputs is the inventory of everything that decides a verdict, taken twice.
type Inputs struct {
	Before []Input `json:"before"`
	After  []Input `json:"after"`
}

// Input is one entry of an inventory: the harness binary, the profile, a manifest or an image pin.
type Input struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// Run is the content of run.json.
type Run struct {
	FormatVersion int       `json:"formatVersion"`
	ID            string    `json:"id"`
	Verdict       Verdict   `json:"verdict"`
	Started       time.Time `json:"started"`
	Seconds       float64   `json:"seconds"`
	Seed          uint64    `json:"seed"`
	Harness       Harness   `json:"harness"`
	Profile       Profile   `json:"profile"`
	Images        []Image   `json:"images"`
	Cluster       Cluster   `json:"cluster"`
	Preflight     []Reading `json:"preflight"`
	Steps         []Step    `json:"steps"`
	Scenarios     []Summary `json:"scenarios"`
	// Problems are reasons, apart from any scenario, why the run cannot pass.
	Problems []string `json:"problems,omitempty"`
	// NotRun names the scenarios that the attempt set out to run and that left no evidence.
	NotRun    []string `json:"notRun,omitempty"`
	NotTested []string `json:"notTested"`
	// Measurements say what the run cost.
	Measurements []Measurement `json:"measurements,omitempty"`
	// Provenance says how the operator image was made, if the run was given the record.
	Provenance *Provenance `json:"provenance,omitempty"`
	// Shard is set when the run is one of several that share out the work.
	Shard *Shard `json:"shard,omitempty"`
	// StandIns says that the operator's pods ran a sleeper, and no database.
	StandIns bool `json:"standIns,omitempty"`
	// Suite is the suite of scenarios and checks. Read it with SuiteNumber.
	Suite int `json:"suite,omitempty"`
	// Engine is the kind of database. Read it with EngineName.
	Engine string `json:"engine,omitempty"`
	// Promise is what the histories were held to. A run without one allows no lost write.
	Promise Promise `json:"promise,omitzero"`
	// Sizes are those that the scenario scaling goes through. Without them they were 3, 5, 7 and 3.
	Sizes        []int         `json:"sizes,omitempty"`
	Variables    []Variable    `json:"variables,omitempty"`
	Declarations []Declaration `json:"declarations,omitempty"`
	// MinScratch is the free space, in bytes, that preflight required.
	MinScratch int64 `json:"minScratch,omitempty"`
	// Signer is the ID of the key that signed the run. It is a claim until Verify has checked it.
	Signer string `json:"signer,omitempty"`
	// Keyless says that the key was made for this run, and that BundleFile should bind it to an identity.
	Keyless bool `json:"keyless,omitempty"`
	// Earlier lists the attempts on the same operator image that began before this one and had
	// not passed when it was sealed.
	Earlier []Outcome `json:"earlier,omitempty"`
	Files   []File    `json:"files"`
}

// Image returns the image with the given role.
func (r Run) Image(role string) (Image, bool) {
	for _, image := range r.Images {
		if image.Role == role {
			return image, true
		}
	}
	return Image{}, false
}

// Shard places a run among Count parts, which are counted from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Whole is a SHA-256 of all that was shared out, and the same in every part.
	Whole string `json:"whole"`
}

// Outcome is what became of another attempt. Verdict is empty when it had not ended.
type Outcome struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Verdict Verdict   `json:"verdict,omitempty"`
}

// Harness identifies the program that judged.
type Harness struct {
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
	// Checkers is the version of the code that judged the recordings, which all builds of one source share.
	Checkers string `json:"checkers,omitempty"`
}

// Profile identifies the subject profile.
type Profile struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// RoleOperator is the role of the image under test.
const RoleOperator = "operator"

// RoleDatabase is the role of the image that the database's members run.
const RoleDatabase = "database"

// RoleOlderDatabase is the role of the image from which the engine is upgraded. Only a run that upgrades it has one.
const RoleOlderDatabase = "older-database"

// PreviousPrefix starts the role of each image that only the previous release has, and RolePrevious is
// the role of that release's operator. A run never qualifies these images.
const (
	PreviousPrefix = "previous."
	RolePrevious   = PreviousPrefix + RoleOperator
)

// Image is one pinned image. Index is empty when the image came from no index.
type Image struct {
	Role      string `json:"role"`
	Reference string `json:"reference"`
	Index     string `json:"index,omitempty"`
	Manifest  string `json:"manifest"`
	Config    string `json:"config"`
}

// Cluster identifies where the run took place.
type Cluster struct {
	Kind    string `json:"kind"`
	UID     string `json:"uid"`
	Version string `json:"version"`
	Nodes   []Node `json:"nodes"`
	// NodeImage is the image from which kind made the nodes, and NodeImageID what the container engine identifies it by.
	NodeImage   string `json:"nodeImage,omitempty"`
	NodeImageID string `json:"nodeImageID,omitempty"`
}

// Node is one node of the cluster.
type Node struct {
	Name         string `json:"name"`
	Architecture string `json:"architecture"`
	Kubelet      string `json:"kubelet"`
	Runtime      string `json:"runtime"`
	Kernel       string `json:"kernel"`
}

// Reading is one preflight condition: what was required and what was found.
type Reading struct {
	Name     string `json:"name"`
	Required string `json:"required"`
	Observed string `json:"observed"`
	OK       bool   `json:"ok"`
}

// Summary is a scenario's line in run.json.
type Summary struct {
	Scenario string  `json:"scenario"`
	Verdict  Verdict `json:"verdict"`
	Seconds  float64 `json:"seconds"`
	// Requested says that the scenario was asked for by name, so that skipping it leaves no verdict.
	Requested bool `json:"requested"`
}

// File is one sealed file, by its slash-separated path inside the run's folder.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// NotReached is what a check observed that its scenario never came to.
const NotReached = "the scenario ended before it"

// SuiteNumber returns the run's suite, which is 1 if it records none.
func (r Run) SuiteNumber() int { return cmp.Or(r.Suite, 1) }

// Variable is a variable of the profile, with the value that was in force. A secret in it is redacted.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Set says that the value came from --set, and not from the profile.
	Set bool `json:"set,omitempty"`
}

// Declaration is something that the profile says its operator promises in place of a check's default.
type Declaration struct {
	Name string `json:"name"`
	// Means is the promise, and Reason the profile's ground for it.
	Means  string `json:"means"`
	Reason string `json:"reason"`
	// Checks are those that judge the promise in place of their default.
	Checks []string `json:"checks"`
}
