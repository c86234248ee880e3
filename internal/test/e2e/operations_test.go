package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// operationCase is one entry of a list in testdata/operations; see its README.
type operationCase struct {
	name, places string
	outcome      string // the type of %got and %want, or what a refusal says
	refused      bool
	code         string
}

var caseHeader = regexp.MustCompile(`(?m)^// (RUNS|REFUSED) (host|kernel|both): (.*)\n`)

func operationCases(t *testing.T) (cases []operationCase) {
	for _, dialect := range []string{"async", "gpu", "vector"} {
		text := readFile(t, "testdata/operations/"+dialect+".txt")
		bodies, headers := caseHeader.Split(text, -1)[1:], caseHeader.FindAllStringSubmatchIndex(text, -1)
		for i, at := range headers {
			cases = append(cases, operationCase{
				name: fmt.Sprint(dialect, ".txt:", 1+strings.Count(text[:at[0]], "\n")), refused: text[at[2]:at[3]] == "REFUSED",
				places: text[at[4]:at[5]], outcome: text[at[6]:at[7]], code: bodies[i],
			})
		}
	}
	return cases
}

// verdict returns code that sets %wrong if %got is not %want.
func (c operationCase) verdict() string {
	if c.refused {
		return "%wrong = arith.constant false"
	}
	kind, compare := mlirtext.ParseShaped(c.outcome), "arith.cmpi ne"
	if mlirtext.IsFloat(kind.Element) {
		compare = "arith.cmpf une"
	}
	if kind.Kind == "" {
		return fmt.Sprintf("%%wrong = %s, %%got, %%want : %s", compare, kind)
	}
	kind.Element = "i1"
	return fmt.Sprintf(`%%differs = %s, %%got, %%want : %s
		%%flat = vector.shape_cast %%differs : %s to vector<%dxi1>
		%%wrong = vector.reduction <or>, %%flat : vector<%[4]dxi1> into i1`, compare, c.outcome, kind, kind.Count())
}

// operationProgram returns a program that runs the cases in a place, and names the wrong ones.
func operationProgram(t *testing.T, place string, cases ...operationCase) string {
	parts := strings.Split(readFile(t, "testdata/operations/"+place+".txt"), "// -----\n")
	var functions, calls strings.Builder
	for i, c := range cases {
		fill := strings.NewReplacer("NUMBER", fmt.Sprint(i), "NAME", c.name, "INPUTS", readFile(t, "testdata/operations/inputs.txt"), "CASE", c.code+c.verdict())
		functions.WriteString(fill.Replace(parts[0]))
		calls.WriteString(fill.Replace("func.call @caseNUMBER(%iota) : (memref<4x4xf32>) -> ()\n"))
	}
	return functions.String() + strings.Replace(parts[1], "CALLS", calls.String(), 1)
}

func TestOperations(t *testing.T) {
	t.Parallel()
	const run = "CUASYNC_CHECKS=strict cuasync run p.mlir || true"
	for _, place := range []string{"host", "kernel"} {
		var running []operationCase
		for _, c := range operationCases(t) {
			switch {
			case c.places != place && c.places != "both":
			case !c.refused:
				running = append(running, c)
			default:
				t.Run(c.name+" refused on the "+place, func(t *testing.T) {
					t.Parallel()
					expectPattern(t, useCommand(t, operationProgram(t, place, c), run), "cuasync: p.mlir:...\n  cause: ..."+c.outcome+"...")
				})
			}
		}
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			// Together they take one lowering. Halving finds those that fail.
			var try func(cases []operationCase)
			try = func(cases []operationCase) {
				switch printed := useCommand(t, operationProgram(t, place, cases...), run); {
				case printed == "done\n":
				case len(cases) == 1 || strings.HasSuffix(printed, "done\n"):
					t.Errorf("from %s on:\n%s", cases[0].name, printed)
				default:
					t.Errorf("%d cases from %s on:\n%s", len(cases), cases[0].name, printed)
					try(cases[:len(cases)/2])
					try(cases[len(cases)/2:])
				}
			}
			try(running)
		})
	}
}

// dialectOperations asks MLIR's language server, the one tool that lists them.
func dialectOperations(t *testing.T, dialect string) (names []string) {
	var input strings.Builder
	for _, message := range []string{
		`"id":0,"method":"initialize","params":{"capabilities":{}}`,
		`"method":"textDocument/didOpen","params":{"textDocument":{"uri":"file:///p.mlir","languageId":"mlir","version":1,"text":"\n` + dialect + `.\n"}}`,
		fmt.Sprintf(`"id":1,"method":"textDocument/completion","params":{"textDocument":{"uri":"file:///p.mlir"},"position":{"line":1,"character":%d}}`, len(dialect)+1),
		`"id":2,"method":"shutdown"`, `"method":"exit"`,
	} {
		message = `{"jsonrpc":"2.0",` + message + "}"
		fmt.Fprintf(&input, "Content-Length: %d\r\n\r\n%s", len(message), message)
	}
	cmd := testenv.Exec(t, testenv.LLVMTool(t, "mlir-lsp-server"))
	cmd.Stdin = strings.NewReader(input.String())
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range regexp.MustCompile(`Content-Length: \d+\s+`).Split(string(output), -1) {
		var reply struct {
			Result struct{ Items []struct{ Label string } }
		}
		_ = json.Unmarshal([]byte(message), &reply) // only one reply has items
		for _, item := range reply.Result.Items {
			names = append(names, dialect+"."+item.Label)
		}
	}
	return names
}

// TestOperationListIsComplete fails when MLIR has an operation that no program tries.
func TestOperationListIsComplete(t *testing.T) {
	t.Parallel()
	texts := []string{readFile(t, "testdata/operations/kernel.txt")}
	for _, c := range operationCases(t) {
		texts = append(texts, c.code)
	}
	for _, p := range litPrograms(t, "testdata", commandInputs) {
		if p.Suits("mlir22", "emulator", "compiled", "cuda-toolkit") {
			texts = append(texts, readFile(t, filepath.Clean(p.path)))
		}
	}
	code := regexp.MustCompile(`(?m)//.*$`).ReplaceAllString(strings.Join(texts, "\n"), "")
	tried := regexp.MustCompile(`\b(async|gpu|vector)\.[\w.]+`).FindAllString(code, -1)
	for _, dialect := range []string{"async", "gpu", "vector"} {
		names := dialectOperations(t, dialect)
		if len(names) < 20 {
			t.Fatalf("the %s dialect has only %v", dialect, names)
		}
		for _, name := range names {
			if !slices.Contains(tried, name) {
				t.Errorf("no case tries %s", name)
			}
		}
	}
}
