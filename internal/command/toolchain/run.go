package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// process is a running tool that has not been given its input.
type process struct {
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr strings.Builder
}

// start starts a command, and adds to its environment.
func start(cmd *exec.Cmd, env ...string) (p *process, err error) {
	p = &process{cmd: cmd}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	// Messages are parsed, so they must be in English. MLIR reads the CUDA
	// variables itself, and fails if one names an incomplete toolkit.
	cmd.Env = append(append(os.Environ(), "LC_ALL=C", "LLVM_DISABLE_SYMBOLIZATION=1", "CUDA_ROOT=", "CUDA_HOME=", "CUDA_PATH="), env...)
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return p, cmd.Start()
}

// finish gives the tool its input and returns its output. If the tool fails, the
// error is a [*Failure].
func (p *process) finish(ctx context.Context, input string) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })()
	_, _ = io.WriteString(p.stdin, input) // a tool that stops reading says why in its status
	_ = p.stdin.Close()
	err := p.cmd.Wait()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		failure := &Failure{Command: p.cmd.Args, Output: p.stderr.String()}
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			failure.Signal = status.Signal()
		}
		return "", failure
	}
	return p.stdout.String(), err
}

// Compiler is the words that start the C compiler.
type Compiler []string

// Run gives input to the compiler, and returns its output. The compiler keeps its
// temporary files in the scratch folder, since it cannot remove them once it is killed.
func (c Compiler) Run(ctx context.Context, scratch, input string, args ...string) (string, error) {
	p, err := start(exec.Command(c[0], append(c[1:len(c):len(c)], args...)...), "TMPDIR="+scratch)
	if err != nil {
		return "", err
	}
	return p.finish(ctx, input)
}
