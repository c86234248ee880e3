package isa_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/test/forms"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

var (
	spellingPatterns = forms.Patterns
	registerFor      = forms.Register
	randomOperand    = forms.RandomOperand
	formatNamed      = forms.Format
)

// spelling is a form that the reference in these tests can evaluate.
type spelling struct {
	form            *forms.Form
	name, opcode    string
	modifiers       []string
	types, operands []ptx.Type
}

func spell(name string) *spelling {
	f := forms.Named(name)
	return &spelling{f, f.Name, f.Opcode, f.Modifiers, f.Types, f.Operands}
}

func allSpellings() (all []*spelling) {
	for _, f := range forms.All() {
		all = append(all, spell(f.Name))
	}
	return all
}

func (s *spelling) has(modifiers ...string) bool { return s.form.Has(modifiers...) }
func (s *spelling) statement() string            { return s.form.Statement() }

// refusedByPtxas returns what ptxas says about each statement that it refuses.
func refusedByPtxas(t *testing.T, header string, statements []string) map[int]string {
	path := filepath.Join(t.TempDir(), "all.ptx")
	front := header + ".entry k() {\n" + forms.Registers
	if err := os.WriteFile(path, []byte(front+strings.Join(statements, "\n")+"\n}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command(testenv.CUDAFile(t, "bin/ptxas"), "-arch=sm_90a", path, "-o", path+".cubin").CombinedOutput()
	if !strings.HasSuffix(string(out), "Ptx assembly aborted due to errors\n") || strings.Contains(string(out), "; fatal") {
		t.Fatalf("ptxas did not judge every line:\n%s", out[max(0, len(out)-500):])
	}
	refused := map[int]string{}
	for _, match := range regexp.MustCompile(`line (\d+); error *: (.*)`).FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(match[1])
		refused[line-1-strings.Count(front, "\n")] = match[2]
	}
	return refused
}

// unspecified matches forms that ptxas takes, but to which the specification gives
// no meaning.
var unspecified = regexp.MustCompile(`^(addc|subc|madc).*(sat|16 )`)

func TestSpellingsAreThoseOfPtxas(t *testing.T) {
	var statements []string
	for _, s := range allSpellings() {
		statements = append(statements, s.statement())
	}
	refused := refusedByPtxas(t, forms.Header, statements)
	for i, statement := range statements {
		switch err := loadStatement(statement); {
		case err != nil && refused[i] == "" && !unspecified.MatchString(statement):
			t.Errorf("ptxas takes %s but we say: %v", statement, err)
		case err == nil && refused[i] != "":
			t.Errorf("we take %s but ptxas says: %s", statement, refused[i])
		}
	}
}

// entryOf returns the function of a module's kernel k.
func entryOf(m *kernel.Module) *simt.Function {
	k, _ := m.Kernel("k")
	return k.Entry
}
