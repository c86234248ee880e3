package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var llvm = cmp.Or(os.Getenv("LLVM"), "/usr/lib/llvm-22")

// program is MLIR text. A timed one prints its result, which its CHECK line gives, and
// then its seconds.
type program []byte

type result struct {
	output []byte
	state  *os.ProcessState
}

func run(input []byte, path string, args ...string) (result, error) {
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return result{}, fmt.Errorf("%s: %w", path, err)
	}
	return result{out, cmd.ProcessState}, nil
}

// lowered returns a function that lowers the program when it is first called.
func (p program) lowered(passes string) func() (result, error) {
	return sync.OnceValues(func() (result, error) { return run(p, llvm+"/bin/mlir-opt", strings.Fields(passes)...) })
}

func underRunner(lowered func() (result, error), library string) func() (result, error) {
	return func() (result, error) {
		text, err := lowered()
		if err != nil {
			return result{}, err
		}
		return run(text.output, llvm+"/bin/mlir-runner", "-O3", "-entry-point-result=void",
			"-shared-libs="+llvm+"/lib/libmlir_c_runner_utils.so.22.1,"+library)
	}
}

func (p program) underCommand(build string) func() (result, error) {
	return func() (result, error) { return run(p, build+"/bin/cuasync", "run", "-") }
}

var checkLine = regexp.MustCompile(`CHECK: (\S+)`)

// timed returns a side that checks the program's result, and gives its milliseconds.
func (p program) timed(name string, run func() (result, error)) side {
	return side{name, func() (float64, error) {
		r, err := run()
		if err != nil {
			return 0, err
		}
		want, got := string(checkLine.FindSubmatch(p)[1]), strings.Fields(string(r.output))
		if len(got) != 2 || got[0] != want {
			return 0, fmt.Errorf("with %s it printed %q; the result is %s", name, got, want)
		}
		seconds, err := strconv.ParseFloat(got[1], 64)
		return seconds * 1e3, err
	}}
}
