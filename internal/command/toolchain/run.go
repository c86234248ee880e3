package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Failure is a tool that ran and did not succeed.
type Failure struct {
	Command []string
	Output  string         // its standard error
	Signal  syscall.Signal // that ended it, or zero
}

func (f *Failure) Error() string {
	tool := filepath.Base(f.Command[0])
	if f.Signal != 0 {
		return fmt.Sprintf("%s crashed (%s)", tool, f.Signal)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(f.Output), "\n")
	return fmt.Sprintf("%s said: %s", tool, first)
}

// Run gives input to a program and returns its output. If the program fails, the
// error is a [*Failure].
func Run(ctx context.Context, input, program string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	// Messages are parsed, so they must be in English. MLIR reads the CUDA
	// variables itself, and fails if one names an incomplete toolkit.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "LLVM_DISABLE_SYMBOLIZATION=1", "CUDA_ROOT=", "CUDA_HOME=", "CUDA_PATH=")
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		failure := &Failure{Command: cmd.Args, Output: stderr.String()}
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			failure.Signal = status.Signal()
		}
		return "", failure
	}
	return stdout.String(), err
}
