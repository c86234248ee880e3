package loops

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass cuts a loop into equal blocks of at least 1,000 iterations, whatever an
// iteration costs, and leaves out loops with a reduction. So it is given a loop with one
// iteration for each task. A task starts with the chunk that has its number, and then
// takes the next free one from a counter, which evens out unequal work.

// The sizes were chosen with loops of 2,048 to 4M iterations on two cores of an AMD EPYC.
const (
	// taskWork is the number of simple operations that repay a fork and a join.
	taskWork = 128 << 10
	// chunksPerTask bounds the wait for the last chunk to 1/128 of a loop's time.
	chunksPerTask = 64
	// reducedChunks does not depend on the workers, so neither does a sum of floats.
	reducedChunks = 256
)

// TaskPass is the pass that makes a task of each iteration that [Split] leaves. Its
// number of workers is only a bound, which no loop reaches.
const TaskPass = "async-parallel-for{num-workers=4096 min-task-size=1}"

// CanSplit reports whether op is a parallel loop on the host whose partial results
// a memref can hold.
func CanSplit(op *mlirtext.Op) bool {
	return op.Is("scf.parallel") && !op.OnDevice() && !slices.ContainsFunc(op.Parts().ResultTypes, func(kind string) bool {
		return mlirtext.Bits(kind) == 0 && !strings.HasPrefix(kind, "vector<") && !strings.HasPrefix(kind, "complex<")
	})
}

// Split replaces each such loop with a loop over tasks.
func Split(e *mlirtext.Editor) {
	for _, op := range e.InnerFirst("scf.parallel") {
		if CanSplit(op) {
			s := splitter{Code: e.Code("split", op), editor: e, loop: op, Parts: op.Parts()}
			s.split()
			e.Set(op, s.Code.String())
		}
	}
}

// grain returns how many iterations of a loop are worth a task. One is, if the body
// holds a loop or a call, since nothing bounds its cost.
func grain(loop *mlirtext.Op) int {
	cost := 1
	for _, op := range loop.Nested() {
		switch {
		case op.Is("scf.for", "scf.while", "scf.parallel", "scf.execute_region", "memref.copy", "memref.alloc", "vector.print", "llvm.call", "llvm.inline_asm"),
			!op.Is("arith.", "math.", "index.", "complex.", "memref.", "vector.", "affine.", "scf.", "llvm.", "ub."):
			return 1
		case op.Is("math.", "memref.atomic_rmw", "memref.generic_atomic_rmw"), op.Mentions("vector<"),
			strings.Contains(op.Name, ".div"), strings.Contains(op.Name, ".rem"):
			cost += 32
		default:
			cost++
		}
	}
	return max(taskWork/cost, 1)
}

// splitter writes the code that replaces one loop.
type splitter struct {
	*mlirtext.Code
	mlirtext.Parts
	editor *mlirtext.Editor
	loop   *mlirtext.Op
	space  space
}

func (s *splitter) split() {
	variables, _ := s.loop.Arguments()
	rank := len(variables)
	for d, variable := range variables {
		s.space = append(s.space, newDimension(s.Code, variable, s.Operands[d], s.Operands[rank+d], s.Operands[2*rank+d]))
	}
	size, zero, one := s.space.size(s.Code), s.Index(0), s.Index(1)
	tasks, chunks := s.plan(size)
	var partials []string
	for _, kind := range s.ResultTypes {
		partials = append(partials, s.Let("memref.alloc(%s) : memref<?x%s>", chunks, kind))
	}
	counter := s.Let("memref.alloc() {alignment = 64} : memref<8xi64>") // a cache line to itself
	s.Do("memref.store %s, %s[%s] : memref<8xi64>", s.Let("arith.index_cast %s : index to i64", tasks), counter, zero)

	task, next, chunk := s.Fresh(), s.Fresh(), s.Fresh()
	s.Add("scf.parallel (%s) = (%s) to (%s) step (%s) {", task, zero, tasks, one)
	s.Add("%s = scf.while (%s = %s) : (index) -> index {", s.Fresh(), next, task)
	s.Do("scf.condition(%s) %s : index", s.Let("arith.cmpi ult, %s, %s : index", next, chunks), next)
	s.Add("} do {\n^bb0(%s: index):", chunk)
	share, rest := s.Arith("divui", size, chunks), s.Arith("remui", size, chunks)
	start := func(k string) string { return s.Arith("addi", s.Arith("muli", k, share), s.Arith("minui", k, rest)) }
	state := s.iterate(start(chunk), start(s.Arith("addi", chunk, one)), s.firstState(chunk))
	for i, partial := range partials {
		s.Do("memref.store %s, %s[%s] : memref<?x%s>", state[i], partial, chunk, s.ResultTypes[i])
	}
	taken := s.Let("memref.atomic_rmw addi %s, %s[%s] : (i64, memref<8xi64>) -> i64", s.Let("arith.constant 1 : i64"), counter, zero)
	s.Do("scf.yield %s : index", s.Let("arith.index_cast %s : i64 to index", taken))
	s.Do("}")
	s.Do("}")
	s.Do("memref.dealloc %s : memref<8xi64>", counter)
	s.gather(partials, chunks)
}

// plan returns the numbers of tasks and of chunks. Neither is zero, and no chunk is
// empty unless the loop is.
func (s *splitter) plan(size string) (tasks, chunks string) {
	clamp := func(n, most string) string { return s.Arith("maxui", s.Arith("minui", n, most), s.Index(1)) }
	grains := s.Arith("divui", size, s.Index(grain(s.loop)))
	workers := s.Let("async.runtime.num_worker_threads : index")
	if len(s.Results) > 0 {
		chunks = clamp(grains, s.Index(reducedChunks))
		return clamp(workers, chunks), chunks
	}
	tasks = clamp(grains, workers)
	return tasks, s.Arith("muli", tasks, clamp(s.Arith("divui", grains, tasks), s.Index(chunksPerTask)))
}

// iterate runs the iterations from start to end. The innermost loop stays a plain one
// over the last dimension, which LLVM can vectorize.
func (s *splitter) iterate(start, end string, state []string) []string {
	outer, last := s.space[:len(s.space)-1], s.space[len(s.space)-1:]
	row := func(from, to string, state []string) []string {
		return s.For(from, to, state, s.stateTypes(), func(i string, state []string) []string {
			last.bind(s.Code, i)
			s.Add("%s", s.editor.Text(body(s.loop)...))
			return s.accumulate(state)
		})
	}
	if len(outer) == 0 {
		return row(start, end, state)
	}
	width := s.Arith("maxui", last[0].trips, s.Index(1))
	rows := s.Arith("divui", s.Arith("addi", end, s.Arith("subi", width, s.Index(1))), width)
	return s.For(s.Arith("divui", start, width), rows, state, s.stateTypes(), func(i string, state []string) []string {
		outer.bind(s.Code, i)
		first := s.Arith("muli", i, width)
		return row(s.Arith("maxsi", s.Arith("subi", start, first), s.Index(0)), s.Arith("minsi", s.Arith("subi", end, first), width), state)
	})
}
