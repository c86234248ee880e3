package e2e

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// fence matches a block of code, and the comment above it that says how to test it:
//
//	<!-- not run: why -->   leave it alone
//	<!-- file: NAME -->     save it for later blocks
//	<!-- output -->         the last script printed these lines
//
// Without a comment, a shell script or a whole Go program is run, and other code
// must be an excerpt of a source file.
var fence = regexp.MustCompile("(?ms)^(?:<!-- ([^\n]*) -->\n+)?```(\\w*)\n(.*?)^```$")

var extensions = map[string]string{"go": ".go", "c": ".c", "mlir": ".mlir", "python": ".py"}

// TestManual follows each page in a fresh checkout, with a new home folder.
func TestManual(t *testing.T) {
	t.Parallel()
	testenv.LLVM(t)
	for _, program := range []string{"cmake", "pkg-config", "python3"} {
		testenv.Program(t, program)
	}
	clone := freshCheckout(t)
	env := strings.Split(strings.TrimSpace(shell(t, clone, `
		make build >&2
		for name in GOCACHE GOMODCACHE GOENV; do echo "$name=$(go env $name)"; done`)), "\n")
	env = append(env, "HOME="+t.TempDir(), onPath(clone+"/build/bin"))

	pages, _ := filepath.Glob(filepath.Join(clone, "docs/*.md"))
	for _, page := range append(pages, filepath.Join(clone, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) { followPage(t, clone, readFile(t, page), env) })
	}
}

func followPage(t *testing.T, clone, page string, env []string) {
	printed := ""
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		comment, language, code := block[1], block[2], block[3]
		switch name, isFile := strings.CutPrefix(comment, "file: "); {
		case strings.HasPrefix(comment, "not run: "):
		case isFile:
			writeFile(t, filepath.Join(clone, name), code)
		case comment == "output":
			if !holdsLines(printed, code) {
				t.Errorf("the page shows\n%s\nbut the commands printed\n%s", code, printed)
			}
		case language == "sh":
			printed = shell(t, clone, "exec 2>&1\n"+code, env...)
		case language == "go" && strings.HasPrefix(code, "package main"):
			writeFile(t, filepath.Join(clone, "build/page.go"), code)
			printed = shell(t, clone, "go run -trimpath build/page.go", env...)
		case extensions[language] != "" && !isExcerpt(t, code, extensions[language]):
			t.Errorf("no %s file holds these lines, so nothing runs them:\n%s", extensions[language], code)
		}
	}
}

// holdsLines reports whether text holds the excerpt's lines, in order.
func holdsLines(text, excerpt string) bool {
	text = strings.Join(strings.Fields(text), " ")
	for line := range strings.Lines(excerpt) {
		var found bool
		if _, text, found = strings.Cut(text, strings.Join(strings.Fields(line), " ")); !found {
			return false
		}
	}
	return true
}

func isExcerpt(t *testing.T, code, extension string) bool {
	var sources []string
	err := filepath.WalkDir(testenv.Root(t), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			sources = append(sources, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(sources, func(path string) bool { return holdsLines(readFile(t, path), code) })
}
