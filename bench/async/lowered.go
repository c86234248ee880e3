package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/cuasync/cuasync/bench/workloads"
)

var llvm = cmp.Or(os.Getenv("LLVM"), "/usr/lib/llvm-22")

// Both runtimes run the same lowered text. With num-workers=-1 a parallel loop
// asks the runtime how many blocks to make.
var passes = strings.Fields(`-async-parallel-for=num-workers=-1 -async-to-async-runtime -convert-scf-to-cf
	-async-runtime-ref-counting -async-runtime-ref-counting-opt -arith-expand -convert-async-to-llvm
	-convert-vector-to-llvm -convert-to-llvm -reconcile-unrealized-casts`)

func loweredContests(library string) []contest {
	stock := llvm + "/lib/libmlir_async_runtime.so.22.1"
	var contests []contest
	for _, w := range []struct {
		name  string
		floor float64
	}{{"fanout", 5}, {"chain", 3}, {"fib", 3}, {"parfor", 6}, {"roundtrip", 40}, {"compute", 1}} {
		p := newProgram(func() ([]byte, error) { return workloads.Files.ReadFile(w.name + ".mlir") })
		contests = append(contests, contest{"MLIR " + w.name, "ms", w.floor, p.milliseconds(stock), p.milliseconds(library)})
	}
	return append(contests, contest{"MLIR memory per pending task", "bytes", 2, bytesPerTask(stock), bytesPerTask(library)})
}

// program is lowered when it is first run.
type program struct {
	source, lowered func() ([]byte, error)
}

func newProgram(source func() ([]byte, error)) program {
	return program{source, sync.OnceValues(func() ([]byte, error) {
		text, err := source()
		if err != nil {
			return nil, err
		}
		out, _, err := filter(text, "mlir-opt", passes...)
		return out, err
	})}
}

func filter(input []byte, tool string, args ...string) ([]byte, *os.ProcessState, error) {
	cmd := exec.Command(llvm+"/bin/"+tool, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", tool, err)
	}
	return out, cmd.ProcessState, nil
}

func (p program) run(library string) ([]byte, *os.ProcessState, error) {
	lowered, err := p.lowered()
	if err != nil {
		return nil, nil, err
	}
	return filter(lowered, "mlir-runner", "-O3", "-entry-point-result=void",
		"-shared-libs="+llvm+"/lib/libmlir_c_runner_utils.so.22.1,"+library)
}

var checkLine = regexp.MustCompile(`CHECK: (\S+)`)

func (p program) milliseconds(library string) func() (float64, error) {
	return func() (float64, error) {
		out, _, err := p.run(library)
		if err != nil {
			return 0, err
		}
		source, _ := p.source() // It was read to be lowered.
		want, got := string(checkLine.FindSubmatch(source)[1]), strings.Fields(string(out))
		if len(got) != 2 || got[0] != want {
			return 0, fmt.Errorf("on %s it printed %q; the result is %s", library, got, want)
		}
		seconds, err := strconv.ParseFloat(got[1], 64)
		return seconds * 1e3, err
	}
}

//go:embed pending.mlir
var pending []byte

// bytesPerTask is the growth of peak memory between two sizes, frames included.
func bytesPerTask(library string) func() (float64, error) {
	sizes := [2]int{200_000, 700_000}
	var programs [2]program
	for i, n := range sizes {
		programs[i] = newProgram(func() ([]byte, error) {
			return bytes.ReplaceAll(pending, []byte("TASKS"), []byte(strconv.Itoa(n))), nil
		})
	}
	return func() (float64, error) {
		var kibibytes [2]int64
		for i, p := range programs {
			_, state, err := p.run(library)
			if err != nil {
				return 0, err
			}
			kibibytes[i] = state.SysUsage().(*syscall.Rusage).Maxrss
		}
		return float64(kibibytes[1]-kibibytes[0]) * 1024 / float64(sizes[1]-sizes[0]), nil
	}
}
