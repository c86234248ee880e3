package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/launch"
)

// report collects Markdown, and the files that it links to.
type report struct {
	folder string
	device launch.Device
	facts  [][]string
	// The body has the targets and findings; the appendix has every measurement.
	body, appendix markdown
	failures       []failure
	files          map[string]string
}

type failure struct {
	step string
	err  error
}

func newReport(folder string, device launch.Device, facts [][]string) *report {
	return &report{folder: folder, device: device, facts: facts, files: map[string]string{}}
}

func (r *report) path(name string) string { return filepath.Join(r.folder, name) }

func (r *report) fail(step string, err error) {
	progress("FAILED %s: %v", step, err)
	r.failures = append(r.failures, failure{step, err})
}

// save writes the report as it stands.
func (r *report) save(status string) error {
	var page markdown
	page.printf("# cuasync on %s", escape(r.device.String()))
	if !r.device.IsGPU() {
		page.printf("**No GPU was used.** This run shows that the kit works. Its timings and findings say nothing about a GPU.")
	}
	page.printf("%s Failed steps: %d.", status, len(r.failures))
	page.table(r.facts)
	if len(r.failures) > 0 {
		page.printf("## Failures")
	}
	for _, f := range r.failures {
		page.printf("%s:", escape(f.step))
		page.verbatim(f.err.Error())
	}
	r.files["report.md"] = strings.TrimSpace(page.String()+r.body.String()+r.appendix.String()) + "\n"

	if err := os.MkdirAll(r.folder, 0o777); err != nil {
		return err
	}
	for name, text := range r.files {
		if err := os.WriteFile(r.path(name), []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// markdown is a page of blocks.
type markdown struct{ strings.Builder }

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

// table takes the headings as its first row.
func (m *markdown) table(rows [][]string) {
	rule := slices.Repeat([]string{"---"}, len(rows[0]))
	for _, row := range slices.Insert(slices.Clone(rows), 1, rule) {
		for _, cell := range row {
			m.WriteString("| " + escape(cell) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteString("\n")
}

// verbatim indents the text, which unlike a fence no output can close.
func (m *markdown) verbatim(text string) {
	m.printf("    %s", strings.NewReplacer("\n", "\n    ", "\r", "").Replace(strings.ToValidUTF8(text, "?")))
}

var escaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`, "*", `\*`, "`", "\\`")

// escape makes text safe within one line of Markdown.
func escape(text string) string { return escaper.Replace(strings.Join(strings.Fields(text), " ")) }
