package isa_test

import (
	"os"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/test/forms"
)

// gatedStatements returns statements that the newest target takes.
func gatedStatements(t *testing.T) []string {
	text, err := os.ReadFile("testdata/gated.txt")
	if err != nil {
		t.Fatal(err)
	}
	statements := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, s := range allSpellings() {
		if statement := s.statement(); s.opcode[0] != 'v' && !unspecified.MatchString(statement) && loadStatement(statement) == nil {
			statements = append(statements, statement)
		}
	}
	return statements
}

func TestTargetsAllowWhatPtxasDoes(t *testing.T) {
	statements := gatedStatements(t)
	for target := range strings.FieldsSeq(`50/4.0 53/4.2 61/5.0 70/6.0 70/6.2 72/6.3 75/6.4 75/6.5 80/7.0 86/7.1 86/7.2 80/7.4 80/7.6
		89/7.8 90/7.8 90a/8.0 89/8.1 90/8.1 90a/8.3 90a/8.5 50/8.7 52/8.7 53/8.7 60/8.7 70/8.7 72/8.7 75/8.7 80/8.7 86/8.7 89/8.7 90/8.7 90a/8.7`) {
		header := kerneltest.HeaderFor(target)
		refused := refusedByPtxas(t, header, statements)
		for i, statement := range statements {
			switch _, err := new(kerneltest.GPU).Load(header + ".entry k() {\n" + forms.Registers + statement + "}"); {
			case err != nil && refused[i] == "":
				t.Errorf("%s: ptxas takes %s but we say: %v", target, statement, err)
			case err == nil && refused[i] != "":
				t.Errorf("%s: we take %s but ptxas says: %s", target, statement, refused[i])
			}
		}
	}
}

func TestTargetErrorsSayWhatToChange(t *testing.T) {
	for _, c := range []struct{ target, kernel, want string }{
		{"80/6.0", "{ ret; }", ".target sm_80 needs .version 7.0, and the module has 6.0 (in MLIR, set features=+ptx70)"},
		{"90/8.0", "{ wgmma.fence.sync.aligned; }", "line 4, column 14: wgmma.fence.sync.aligned: needs .target sm_90a, and the module has sm_90"},
		{"80/8.0", ".reqnctapercluster 2 { ret; }", "k: .reqnctapercluster needs .target sm_90"},
	} {
		if _, err := new(kerneltest.GPU).Load(kerneltest.HeaderFor(c.target) + ".entry k() " + c.kernel); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %s: got %v, want %q", c.kernel, c.target, err, c.want)
		}
	}
}
