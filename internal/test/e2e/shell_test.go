package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// shell runs a bash script in a folder and returns what it printed. The first
// command that fails, even inside a pipeline, fails the test.
func shell(t *testing.T, folder, script string, env ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := testenv.Exec(t, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &stdout, &stderr
	cmd.Env = append(append(os.Environ(), "CUASYNC_BACKEND=emulator"), env...)
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s\n%v\n%s%s", script, err, &stdout, &stderr)
	}
	return stdout.String()
}

// onPath returns a PATH that starts with the folders.
func onPath(folders ...string) string {
	return "PATH=" + strings.Join(append(folders, os.Getenv("PATH")), ":")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}
