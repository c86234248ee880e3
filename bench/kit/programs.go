package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// programsIn lists compiled programs by their paths under the root. Each has its
// source, with the expected output, beside it.
func (k *kit) programsIn(pattern string) []string {
	sources, _ := fs.Glob(os.DirFS(k.root), pattern+".mlir") // the pattern is well formed
	if len(sources) == 0 {
		k.report.fail(pattern, errors.New("the kit has no such programs"))
	}
	for i := range sources {
		sources[i] = strings.TrimSuffix(sources[i], ".mlir")
	}
	return sources
}

func (k *kit) runPrograms(ctx context.Context) {
	rows := [][]string{{"Program", "Outcome"}}
	counts := map[string]int{}
	for _, program := range k.programsIn("programs/*/*") {
		if strings.HasPrefix(program, workloadsFolder) {
			continue
		}
		outcome, reason := "passed", ""
		if chip := k.missingChip(program); chip != "" {
			outcome, reason = "skipped", ": it needs "+chip
		} else if _, err := k.runChecked(ctx, nil, program); missingLibrary(err) != "" {
			outcome, reason = "skipped", ": it needs "+missingLibrary(err)
		} else if err != nil {
			outcome = "failed"
			k.report.fail(program, err)
		}
		counts[outcome]++
		rows = append(rows, []string{strings.TrimPrefix(program, "programs/"), outcome + reason})
	}
	k.report.body.printf("## Compiled MLIR programs")
	k.report.body.printf("%d passed, %d failed, %d skipped.", counts["passed"], counts["failed"], counts["skipped"])
	k.report.appendix.printf("## All programs")
	k.report.appendix.table(rows)
}

// runChecked runs a program, and compares its output with its source's CHECK lines.
func (k *kit) runChecked(ctx context.Context, env []string, program string) (string, error) {
	source, err := os.ReadFile(filepath.Join(k.root, program+".mlir"))
	if err != nil {
		return "", err
	}
	output, err := k.step(ctx, env, program)
	if err == nil {
		err = check(string(source), output)
	}
	if err != nil {
		return "", fmt.Errorf("%w\nits output: %.500q", err, output)
	}
	return output, nil
}

var libraryError = regexp.MustCompile(`(libcusparse\w*\.so\.\d+) cannot be loaded`)

// missingLibrary names the library of NVIDIA's that a program failed for want of. A box
// with only the driver has none.
func missingLibrary(err error) string {
	if match := libraryError.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		return match[1]
	}
	return ""
}

var ptxTarget = regexp.MustCompile(`\n\.target (sm_(\d+)(a?))`)

// missingChip names the target of PTX in the program that the device cannot run.
func (k *kit) missingChip(program string) string {
	executable, _ := os.ReadFile(filepath.Join(k.root, program)) // running it reports the error
	return unmetTarget(executable, k.rig.Device.Capability)
}

// unmetTarget follows PTX: a target runs on later chips too, unless it ends in "a".
func unmetTarget(executable []byte, capability int) string {
	if capability < 80 && bytes.Contains(executable, []byte("mgpuCuSparseLtSpMM")) {
		return "sm_80"
	}
	for _, target := range ptxTarget.FindAllSubmatch(executable, -1) {
		needed, _ := strconv.Atoi(string(target[2]))
		if capability < needed || capability > needed && len(target[3]) > 0 {
			return string(target[1])
		}
	}
	return ""
}
