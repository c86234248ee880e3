package main

import (
	"debug/elf"
	"encoding/xml"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// movedKit copies the kit that make check-kit built to an awkward path.
func movedKit(t *testing.T) string {
	t.Helper()
	built := os.Getenv("CUASYNC_TEST_KIT")
	if built == "" {
		t.Skip("the kit takes minutes to build; run make check-kit")
	}
	moved := filepath.Join(t.TempDir(), "a moved kit")
	if err := os.CopyFS(moved, os.DirFS(built)); err != nil {
		t.Fatal(err)
	}
	return moved
}

// runKit runs the script over the emulated driver with no tool on PATH, and returns
// a function that reads the report's files.
func runKit(t *testing.T, kit string, status int, args ...string) func(name string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(kit, "run"), append([]string{"--emulated", "--quick", "--limit=20m"}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=/nowhere", "CUASYNC_BACKEND=mistyped"}
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status {
		t.Errorf("got %v, want status %d\n%s", err, status, output)
	}
	return func(name string) string {
		t.Helper()
		text, err := os.ReadFile(filepath.Join(cmd.Dir, "cuasync-report", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func matches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %q", pattern)
		}
	}
	if t.Failed() {
		t.Fatal(text)
	}
}

func TestKitOverEmulatedDriver(t *testing.T) {
	read := runKit(t, movedKit(t), 0, "--patience=2m")
	matches(t, read("report.md"),
		`^# cuasync on cuasync emulator \(not a GPU\)\n\n\*\*No GPU was used`, `Failed steps: 0\.`,
		`nine calls \|  \|  \|  \| 2x \| not yet measured`,
		`it must\) wait.*\| yes`, `it must not\) wait.*\| no`, `it must\)\? \| yes`, `overlapping.*ALREADY_REGISTERED`,
		`relies on that\)\? \| yes`, `cuModuleUnload wait.*\| yes`, `launches fit behind.*\| 102\d `, `records fit there\? \| 102\d `,
		`[1-9]\d+ forms ran.*fixes the result: 0\. Where it does not: 0`, `rounds to nearest as it loads \| agrees`,
		`suite\n\n[1-9]\d* passed, 0 failed`, `programs\n\n[1-9]\d* passed, 0 failed, 0 skipped`,
		`\| async/.*passed`, `\| gpu/.*passed`, `\| handles/.*passed`, `\| nvgpu/.*passed`,
		`\| sparse/.*passed`, `\| examples/graph \| passed`, `\| fib \| [\d.]+ ms`)
	if strings.Contains(read("report.md"), "has no figure") {
		t.Errorf("a baseline did not run:\n%s", read("report.md"))
	}
	matches(t, read("launch.txt"), `device: cuasync emulator \(not a GPU\)`,
		`Sync/via=mlir22`, `kernel=50us/via=write-value`, `kernel=500000us/via=abi.* cores`, `kernel=20000us/via=go.* cores`,
		`Wake/kernel=50us/via=abi`, `Waiters/count=10000/via=go-\d+\t1\t[\d.]+ threads`)
	matches(t, read("empty.txt"), `Sync/via=wrappers22.*\t9 driver-calls/op`, `args=4/threads=1/via=c-.*\t1 driver-calls/op`)
	if os.Getenv("CUDA_ROOT") != "" { // else the one bar has no baseline
		if err := xml.Unmarshal([]byte(read("empty.svg")), new(struct{})); err != nil {
			t.Errorf("the chart: %v", err)
		}
	}
}

func TestKitSurvivesBrokenSteps(t *testing.T) {
	kit := movedKit(t)
	for _, folder := range []string{"async", "nvgpu", "handles"} {
		if err := os.RemoveAll(filepath.Join(kit, "programs", folder)); err != nil {
			t.Fatal(err)
		}
	}
	for program, script := range map[string]string{
		"programs/gpu/async-pipeline":   "exec /bin/sleep 1000",
		"programs/gpu/saxpy":            "echo 39.5",
		"libexec/cuasync-extras/probes": "printf 'Asked?\\tanswered\\n'; echo '# a | b' >&2; exit 1",
		"libexec/cuasync-extras/cuda.test": `case "$*" in
			*Bad*) echo '    --- PASS: TestGPU/Good (0.00s)' ;;
			*) echo '=== RUN   TestGPU/Bad'; exit 2 ;; esac`,
	} {
		if err := os.WriteFile(filepath.Join(kit, program), []byte("#!/bin/sh\n"+script), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	read := runKit(t, kit, 1, "--only=probes,suite,programs", "--patience=10s")
	matches(t, read("report.md"), `async-pipeline:\n\n    stopped`, `saxpy:\n\n    the output does not satisfy`,
		`\n    # a \| b\n`, `\| Asked\? \| answered`, `TestGPU/Bad:`, `suite\n\n1 passed, 1 failed`, `\| gpu/stencil-loop \| passed`)
}

// The loader would quietly find this machine's own libraries, so look at the files.
func TestKitNeedsOnlyTheCLibraryAndTheDriver(t *testing.T) {
	allowed := regexp.MustCompile(`^(lib(c|m|dl|pthread|resolv|cuda|cuasync)\.so|ld-linux)`)
	err := filepath.WalkDir(movedKit(t), func(path string, _ fs.DirEntry, err error) error {
		file, notELF := elf.Open(path)
		if notELF != nil {
			return err
		}
		defer file.Close()
		libraries, _ := file.ImportedLibraries()
		old, _ := file.DynString(elf.DT_RPATH)
		current, _ := file.DynString(elf.DT_RUNPATH)
		search := strings.Join(append(old, current...), ":")
		for _, library := range libraries {
			if !allowed.MatchString(library) || library == "libcuasync.so" && !strings.HasPrefix(search, "$ORIGIN/../../lib") {
				t.Errorf("%s needs %s, and looks in %q", path, library, search)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
