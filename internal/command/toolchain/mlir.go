// Package toolchain finds and runs what the cuasync command depends on: MLIR,
// the CUDA toolkit's libdevice and the files installed beside the command.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/prefix"
)

const (
	oldestMajor = 19
	installMLIR = "on Debian, apt install mlir-22-tools llvm-22; elsewhere, set LLVM to the prefix of MLIR 19 or later"
)

// MLIR is an installation of MLIR and LLVM. Goroutines must not share it.
type MLIR struct {
	Prefix  string
	Version string // such as 22.1.8
	Major   int

	preloaded map[string]preloaded
}

var versionLine = regexp.MustCompile(`LLVM version ((\d+)\S*)`)

// FindMLIR returns the installation at $LLVM, or else the first usable one in
// the usual places. The caller closes it.
func FindMLIR(ctx context.Context) (*MLIR, error) {
	if prefix := os.Getenv("LLVM"); prefix != "" {
		m, err := OpenMLIR(ctx, prefix)
		if err != nil {
			return nil, fmt.Errorf("LLVM is set, but %w", err)
		}
		return m, nil
	}
	var unusable error
	for _, prefix := range prefix.LLVM("mlir-opt") {
		if !exists(filepath.Join(prefix, "bin/mlir-opt")) {
			continue
		}
		m, err := OpenMLIR(ctx, prefix)
		if err == nil {
			return m, nil
		}
		unusable = errors.Join(unusable, err)
	}
	if unusable != nil {
		return nil, unusable
	}
	return nil, errors.New("MLIR is not installed: " + installMLIR)
}

// OpenMLIR returns the installation under a prefix.
func OpenMLIR(ctx context.Context, prefix string) (*MLIR, error) {
	prefix, err := filepath.Abs(prefix)
	if err != nil {
		return nil, err
	}
	m := &MLIR{Prefix: prefix, preloaded: map[string]preloaded{}}
	if err := m.readVersion(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *MLIR) readVersion(ctx context.Context) error {
	out, err := m.describe(ctx)
	if err != nil {
		return err
	}
	match := versionLine.FindStringSubmatch(out)
	if match == nil {
		return fmt.Errorf("%s --version names no LLVM version", m.path("mlir-opt"))
	}
	m.Version = match[1]
	if m.Major, _ = strconv.Atoi(match[2]); m.Major < oldestMajor {
		return fmt.Errorf("MLIR %s in %s is too old: %s", m.Version, m.Prefix, installMLIR)
	}
	return nil
}

// describe returns what mlir-opt says of its version. Asking takes longer than
// running a cached program, so the answer is cached too.
func (m *MLIR) describe(ctx context.Context) (string, error) {
	versions, key := cache.Open("versions", 1<<20), cache.NewKey(m.Stamp())
	if text, ok := versions.Get(key); ok {
		return string(text), nil
	}
	text, err := m.RunBefore(ctx, []string{"mlir-opt"}, "", "mlir-opt", "--version")
	if err == nil {
		versions.Put(key, []byte(text))
	}
	return text, err
}

// Stamp returns text that changes when a tool or one of its libraries is replaced.
func (m *MLIR) Stamp() string {
	var stamps []string
	for _, tool := range []string{"mlir-opt", "mlir-translate", "opt", "llc"} {
		stamps = append(stamps, cache.Stamp(m.path(tool)))
	}
	return strings.Join(append(stamps, cache.Stamp(m.Library("MLIR")), cache.Stamp(m.Library("LLVM"))), "\n")
}

func (m *MLIR) path(tool string) string { return filepath.Join(m.Prefix, "bin", tool) }

// Require returns an error that says what to install if a tool is missing.
func (m *MLIR) Require(tools ...string) error {
	for _, tool := range tools {
		if !exists(m.path(tool)) {
			return fmt.Errorf("%s is missing: %s", m.path(tool), installMLIR)
		}
	}
	return nil
}

// Run gives input to one of the installation's tools, and returns its output. If the
// tool fails, the error is a [*Failure].
func (m *MLIR) Run(ctx context.Context, input, tool string, args ...string) (string, error) {
	return m.RunBefore(ctx, nil, input, tool, args...)
}

// Pipeline returns the passes as a value for mlir-opt's --pass-pipeline.
func Pipeline(passes ...string) string { return "builtin.module(" + strings.Join(passes, ",") + ")" }

// Library returns the path of a library such as "mlir_runner_utils", or "".
// Without its development package Debian has only the versioned name.
func (m *MLIR) Library(name string) string {
	folder := filepath.Join(m.Prefix, "lib")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if found, _ := filepath.Match("lib"+name+".so*", entry.Name()); found {
			return filepath.Join(folder, entry.Name())
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
