package main

import (
	"bytes"
	_ "embed"
	"log"
	"strconv"
	"strings"
	"syscall"

	"github.com/cuasync/cuasync/bench/workloads"
)

const toLLVM = " -arith-expand -convert-vector-to-llvm -convert-to-llvm -reconcile-unrealized-casts"

// Both async runtimes run the same lowered text. With num-workers=-1 a parallel loop
// asks the runtime how many blocks to make.
const asyncPasses = `-async-parallel-for=num-workers=-1 -async-to-async-runtime -convert-scf-to-cf
	-async-runtime-ref-counting -async-runtime-ref-counting-opt -convert-async-to-llvm` + toLLVM

// Canonicalizing drops the alloca scope around a loop's body, which could not hold branches.
const openMPPasses = "-convert-scf-to-openmp -canonicalize -convert-scf-to-cf" + toLLVM

var mlirRuntime = llvm + "/lib/libmlir_async_runtime.so.22.1"

func loweredContests(build string) []contest {
	library := build + "/lib/libcuasync.so"
	row := func(name string, target float64, p program, peers ...side) contest {
		lowered := p.lowered(asyncPasses)
		return contest{name, "ms", target,
			[]side{p.timed("cuasync run", p.underCommand(build)), p.timed("libcuasync.so", underRunner(lowered, library))},
			append(peers, p.timed("MLIR's runtime", underRunner(lowered, mlirRuntime)))}
	}
	compiled := func(p program, peer, file, graph string) side {
		return p.timed(peer, func() (result, error) { return run(nil, build+"/peers/"+file, graph) })
	}
	graph := func(name string, target float64) contest {
		p := workload(name)
		return row(name, target, p, compiled(p, "oneTBB", "tbb", name), compiled(p, "OpenMP", "openmp", name))
	}
	// oneTBB's caller runs these tasks itself, so OpenMP is the like peer.
	inTask := func(name string) contest {
		p := workload(name).inTask()
		return row(name+" in a task", 1, p, compiled(p, "OpenMP", "openmp", name))
	}
	loop := func(name string, target float64) contest {
		p := workload(name)
		return row(name, target, p, p.timed("OpenMP", underRunner(p.lowered(openMPPasses), llvm+"/lib/libomp.so")))
	}
	// The command runs so small a loop on its caller, which measures no fork and join.
	libraryOnly := func(c contest) contest {
		c.ours = c.ours[1:]
		return c
	}
	return []contest{
		graph("fanout", 1), graph("fib", 1), graph("chain", 2),
		libraryOnly(inTask("parfor")), inTask("roundtrip"), libraryOnly(graph("parfor", 0)), graph("roundtrip", 0),
		loop("compute", 0.97), loop("triangle", 0.97), loop("stream", 0.97), loop("reduce", 0),
		{"memory for a suspended task", "bytes", 2, []side{{"libcuasync.so", bytesPerTask(library)}}, []side{{"MLIR's runtime", bytesPerTask(mlirRuntime)}}},
	}
}

func workload(name string) program {
	source, err := workloads.Files.ReadFile(name + ".mlir")
	if err != nil {
		log.Fatal(err)
	}
	return source
}

// inTask moves the whole of main into a task.
func (p program) inTask() program {
	return program(strings.Replace(string(p), "func.func @main()", "func.func @whole()", 1) + `
func.func @main() {
  %t = async.execute {
    func.call @whole() : () -> ()
    async.yield
  }
  async.await %t : !async.token
  return
}`)
}

//go:embed pending.mlir
var pending []byte

// bytesPerTask is the growth of peak memory between two sizes, frames included.
func bytesPerTask(library string) func() (float64, error) {
	sizes := [2]int{200_000, 700_000}
	var runs [2]func() (result, error)
	for i, n := range sizes {
		p := program(bytes.ReplaceAll(pending, []byte("TASKS"), []byte(strconv.Itoa(n))))
		runs[i] = underRunner(p.lowered(asyncPasses), library)
	}
	return func() (float64, error) {
		var kibibytes [2]int64
		for i, run := range runs {
			r, err := run()
			if err != nil {
				return 0, err
			}
			kibibytes[i] = r.state.SysUsage().(*syscall.Rusage).Maxrss
		}
		return float64(kibibytes[1]-kibibytes[0]) * 1024 / float64(sizes[1]-sizes[0]), nil
	}
}
