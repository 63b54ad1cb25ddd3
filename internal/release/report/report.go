// Package report renders a run's evidence for people and for CI systems. A report depends on the
// evidence alone, so the same assay renders the same bytes again.
package report

import (
	"bytes"
	_ "embed"
	"fmt"
	htmltemplate "html/template"
	"io"
	"io/fs"
	"net/url"
	"strconv"
	"text/template"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

var (
	//go:embed report.md.tmpl
	markdownSource string
	//go:embed report.html.tmpl
	htmlSource string
	//go:embed report.css
	style string
)

var functions = template.FuncMap{
	"line":    Terminal,
	"lines":   Lines,
	"inline":  Inline,
	"cell":    cell,
	"fenced":  fenced,
	"seconds": func(s float64) string { return fmt.Sprintf("%.1f s", s) },
	"utc":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"clock":   func(t time.Time) string { return t.UTC().Format("15:04:05.000") },
	"link":    func(path string) string { return "./" + (&url.URL{Path: path}).EscapedPath() },
	"style":   func() htmltemplate.CSS { return htmltemplate.CSS(style) },
	"figure":  Figure,
	"sizes":   catalog.FormatSizes,
}

// Render returns the three reports by their file names. It is made to be passed to Writer.Seal.
func Render(run evidence.Run, scenarios []evidence.Scenario, files fs.FS) (map[string][]byte, error) {
	p := newPage(run, scenarios, files)
	reports := map[string][]byte{}
	for name, render := range map[string]func(page) ([]byte, error){
		evidence.ReportMarkdown: renderer(template.New("report").Funcs(functions).Parse(markdownSource)),
		evidence.ReportHTML:     renderer(htmltemplate.New("report").Funcs(functions).Parse(htmlSource)),
		evidence.ReportJUnit:    renderJUnit,
	} {
		data, err := render(p)
		if err != nil {
			return nil, fmt.Errorf("render %s: %w", name, err)
		}
		reports[name] = data
	}
	return reports, nil
}

// renderer takes a text or an HTML template, as parsing it returns.
func renderer(t interface{ Execute(io.Writer, any) error }, unparsed error) func(page) ([]byte, error) {
	return func(p page) ([]byte, error) {
		if unparsed != nil {
			return nil, unparsed
		}
		var out bytes.Buffer
		err := t.Execute(&out, p)
		return out.Bytes(), err
	}
}

// Figure shows a count in full, and a fraction to four digits.
func Figure(value float64) string {
	if value >= 1000 || value <= -1000 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}
