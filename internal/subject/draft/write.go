package draft

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	gotemplate "text/template"

	"github.com/assay/assay/internal/subject"
)

//go:embed profile.yaml.tmpl
var layout string

const commentWidth = 110

// Load returns the profile as a run would load it once it is written. It writes nothing, and refuses
// what Write would.
func (d *Draft) Load(replace bool) (*subject.Subject, error) {
	if err := d.mayWrite(replace); err != nil {
		return nil, err
	}
	text, err := d.text()
	if err != nil {
		return nil, err
	}
	s, err := subject.LoadUnwritten(d.options.Out, []byte(text))
	if err != nil {
		return nil, fmt.Errorf("these inputs give no valid profile: %s", strings.TrimPrefix(err.Error(), d.options.Out+": "))
	}
	return s, nil
}

// Write saves a profile that Load has accepted. It replaces an existing file only if told to.
func (d *Draft) Write(replace bool) error {
	// Loading took a while, in which the file may have appeared.
	if err := d.mayWrite(replace); err != nil {
		return err
	}
	text, err := d.text()
	if err != nil {
		return err
	}
	out := d.options.Out
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if d.hasSecrets {
		mode = 0o600
	}
	pending := filepath.Join(filepath.Dir(out), fmt.Sprintf(".%s.%d", filepath.Base(out), os.Getpid()))
	defer func() { _ = os.Remove(pending) }()
	if err := os.WriteFile(pending, []byte(text), mode); err != nil {
		return err
	}
	return os.Rename(pending, out)
}

func (d *Draft) mayWrite(replace bool) error {
	out := d.options.Out
	info, err := os.Lstat(out)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("--out %s: this is not a plain file; name one", out)
	case sameFile(out, d.options.Sample) || slices.ContainsFunc(slices.Concat(d.options.Manifests, d.options.Values), func(m string) bool { return sameFile(out, m) }):
		return fmt.Errorf("--out %s: this is one of the inputs; name another file", out)
	case !replace:
		return fmt.Errorf("%s exists; name another file with --out, or replace it with --force", out)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (d *Draft) text() (string, error) {
	t, err := gotemplate.New("profile").Delims("[[", "]]").Funcs(gotemplate.FuncMap{"notes": d.comments, "scalar": scalar, "lines": lines}).Parse(layout)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = t.Execute(&text, d)
	return text.String(), err
}

// comments returns the notes on a field, as lines to go above it.
func (d *Draft) comments(field string, indent int) string {
	var text strings.Builder
	write := func(label string, notes []Note) {
		for _, note := range filter(notes, func(n Note) bool { return n.Field == field }) {
			margin := strings.Repeat(" ", indent) + "#"
			line := margin + " " + label
			for word := range strings.FieldsSeq(note.Text) {
				if len(line)+len(word) >= commentWidth {
					text.WriteString(line + "\n")
					line = margin + "  "
				}
				line += " " + word
			}
			text.WriteString(line + "\n")
		}
	}
	if field == "" && d.NotConfirmed != "" {
		write("Nothing was confirmed:", []Note{{Text: d.NotConfirmed}})
	}
	for _, section := range d.Sections() {
		write(section.Label+":", section.Notes)
	}
	return text.String()
}

var plain = regexp.MustCompile(`^[\w./]([\w./@:=-]*\w)?$`)

// scalar leaves a number unquoted, since the profile's fields read it as text, but not a null.
func scalar(value any) string {
	text := fmt.Sprint(value)
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// lines returns a literal block.
func lines(value any, indent int) string {
	margin := "\n" + strings.Repeat(" ", indent)
	return "|" + margin + strings.ReplaceAll(strings.TrimSuffix(fmt.Sprint(value), "\n"), "\n", margin)
}
