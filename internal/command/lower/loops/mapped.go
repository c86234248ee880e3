package loops

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// An scf.forall that is mapped to blocks becomes a launch, and those in it that are mapped
// to threads are shared among a block's threads. Each block or thread steps through the
// iterations by the number of them, so any loop suits any size of launch.

// defaultThreads is the size of a block whose loops have no constant size.
const defaultThreads = 128

var (
	axes       = [3]string{"x", "y", "z"}
	maxBlocks  = [3]int{math.MaxInt32, 65535, 65535}
	maxThreads = [3]int{1024, 1024, 64}
	mapping    = regexp.MustCompile(`#gpu\.(\w+)<(?:([xyz])|linear_dim_(\d))>`)
)

// MappedTo returns what a loop is mapped to, such as "block" or "thread", or "".
func MappedTo(op *mlirtext.Op) string {
	if !op.Is("scf.forall") {
		return ""
	}
	if match := mapping.FindStringSubmatch(op.Bare()); match != nil {
		return match[1]
	}
	return ""
}

// Launch turns each mapped loop on the host into a gpu.launch. A loop that it cannot
// apply, such as one mapped to warps, stays inside the kernel with its mapping.
func Launch(e *mlirtext.Editor) {
	var last *mlirtext.Op
	for op := range e.Ops("scf.forall") {
		if MappedTo(op) != "" && !op.OnDevice() && (last == nil || !last.Holds(op)) {
			launch(e, op)
			last = op
		}
	}
}

func launch(e *mlirtext.Editor, loop *mlirtext.Op) {
	c := e.Code("launch", loop)
	var threadLoops []*mlirtext.Op
	for _, op := range append([]*mlirtext.Op{loop}, loop.Nested()...) {
		if MappedTo(op) == "thread" && (len(threadLoops) == 0 || !threadLoops[len(threadLoops)-1].Holds(op)) {
			threadLoops = append(threadLoops, op)
		}
	}
	threads, blocks := blockSize(threadLoops), [3]string{c.Index(1), c.Index(1), c.Index(1)}
	if MappedTo(loop) == "block" {
		if len(threadLoops) > 0 && !shareBlock(e, body(loop), threadLoops) {
			threads = [3]int{1, 1, 1}
		}
		for axis, s := range spacesOf(c, loop) {
			blocks[axis] = c.Arith("maxui", c.Arith("minui", s.size(c), c.Index(maxBlocks[axis])), c.Index(1))
		}
	}
	for _, op := range threadLoops {
		e.Set(op, strided(e, op, "thread_id", "block_dim")+"\ngpu.barrier "+op.Loc())
	}
	if MappedTo(loop) == "block" {
		e.Set(loop, strided(e, loop, "block_id", "grid_dim"))
	}
	sizes := func(values [3]string) string {
		names := c.Names(6)
		return fmt.Sprintf("(%s) in (%s = %s, %s = %s, %s = %s)",
			strings.Join(names[:3], ", "), names[3], values[0], names[4], values[1], names[5], values[2])
	}
	c.Add("gpu.launch blocks%s threads%s {", sizes(blocks), sizes([3]string{c.Index(threads[0]), c.Index(threads[1]), c.Index(threads[2])}))
	c.Add("%s", e.Text(loop))
	c.Do("gpu.terminator")
	c.Do("}")
	e.Set(loop, c.String())
}

// axesOf returns the dimensions of a loop that go to each axis, the fastest last. All
// linear dimensions go to x.
func axesOf(loop *mlirtext.Op) (dimensions [3][]int) {
	linear := map[int]int{}
	for d, match := range mapping.FindAllStringSubmatch(loop.Bare(), -1) {
		if axis := slices.Index(axes[:], match[2]); axis >= 0 {
			dimensions[axis] = append(dimensions[axis], d)
		} else {
			linear[d], _ = strconv.Atoi(match[3])
		}
	}
	slowestFirst := slices.SortedFunc(maps.Keys(linear), func(a, b int) int { return cmp.Compare(linear[b], linear[a]) })
	dimensions[0] = append(dimensions[0], slowestFirst...)
	return dimensions
}

// dynamic stands in a loop's constant bounds for one that is an operand.
const dynamic = math.MinInt64

// boundsOf returns a loop's constant lower bounds, upper bounds and steps.
func boundsOf(loop *mlirtext.Op) [3][]int {
	p := loop.Parts()
	return [3][]int{p.Integers("staticLowerBound"), p.Integers("staticUpperBound"), p.Integers("staticStep")}
}

// spacesOf returns the iterations that go to each axis.
func spacesOf(c *mlirtext.Code, loop *mlirtext.Op) (spaces [3]space) {
	variables, _ := loop.Arguments()
	operands := loop.Operands()
	var bounds [3][]string
	for i, list := range boundsOf(loop) {
		for _, n := range list {
			if n == dynamic {
				bounds[i], operands = append(bounds[i], operands[0]), operands[1:]
			} else {
				bounds[i] = append(bounds[i], c.Index(n))
			}
		}
	}
	for axis, dimensions := range axesOf(loop) {
		for _, d := range dimensions {
			spaces[axis] = append(spaces[axis], newDimension(c, variables[d], bounds[0][d], bounds[1][d], bounds[2][d]))
		}
	}
	return spaces
}

// blockSize returns the threads that the largest of the loops needs, as far as a block has them.
func blockSize(loops []*mlirtext.Op) [3]int {
	threads := [3]int{1, 1, 1}
	for _, loop := range loops {
		bounds := boundsOf(loop)
		for axis, dimensions := range axesOf(loop) {
			size := 1
			for _, d := range dimensions {
				trips := defaultThreads
				if lower, upper, step := bounds[0][d], bounds[1][d], bounds[2][d]; min(lower, upper, step) != dynamic {
					trips = (upper - lower + step - 1) / max(step, 1)
				}
				size = min(size*min(trips, maxThreads[axis]), maxThreads[axis])
			}
			threads[axis] = max(threads[axis], size)
		}
	}
	room := maxThreads[0]
	for axis := range threads {
		threads[axis] = min(threads[axis], room)
		room /= threads[axis]
	}
	return threads
}

// strided returns serial loops in which each block or thread takes its share of a loop.
func strided(e *mlirtext.Editor, loop *mlirtext.Op, position, count string) string {
	c := e.Code("strided", loop)
	spaces := spacesOf(c, loop)
	for axis, s := range slices.Backward(spaces[:]) {
		number := c.Fresh()
		c.Add("scf.for %s = %s to %s step %s {", number, c.Let("gpu.%s %s", position, axes[axis]), s.size(c), c.Let("gpu.%s %s", count, axes[axis]))
		s.bind(c, number)
	}
	c.Add("%s", e.Text(body(loop)...))
	for range spaces {
		c.Do("}")
	}
	return c.String()
}

// shareBlock prepares the operations around the thread loops for many threads. All threads
// compute values, but only the first one writes, between barriers. It reports false if an
// operation both has an effect and gives a value, which only a block of one thread can run.
func shareBlock(e *mlirtext.Editor, ops, threadLoops []*mlirtext.Op) bool {
	shared := true
	for _, op := range ops {
		switch {
		case slices.Contains(threadLoops, op), op.EndsBlock:
		case slices.ContainsFunc(threadLoops, op.Holds):
			for _, block := range op.Blocks {
				shared = shareBlock(e, block.Ops, threadLoops) && shared
			}
		case !hasEffect(op) && !slices.ContainsFunc(op.Nested(), hasEffect):
			if readsMemory(op) || slices.ContainsFunc(op.Nested(), readsMemory) {
				e.After(op, "gpu.barrier "+op.Loc()) // a thread loop may write there next
			}
		case len(op.Results()) > 0:
			shared = false
		default:
			c := e.Code("first", op)
			position := c.Arith("ori", c.Arith("ori", c.Let("gpu.thread_id x"), c.Let("gpu.thread_id y")), c.Let("gpu.thread_id z"))
			c.Add("scf.if %s {\n%s", c.Let("arith.cmpi eq, %s, %s : index", position, c.Index(0)), e.Text(op))
			c.Do("}")
			c.Do("gpu.barrier")
			e.Set(op, c.String())
		}
	}
	return shared
}

func readsMemory(op *mlirtext.Op) bool {
	return op.Is("memref.load", "affine.load") || op.Is("vector.") && op.Mentions("memref<")
}

// hasEffect reports whether it matters how many threads run an operation.
func hasEffect(op *mlirtext.Op) bool {
	switch {
	case op.Is("memref.alloc", "memref.alloca", "memref.dealloc"):
		return !IsWorkgroupAllocation(op)
	case op.Is("memref.atomic_rmw", "memref.generic_atomic_rmw"):
		return true
	case op.Is("arith.", "math.", "index.", "complex.", "affine.", "memref.", "vector.", "ub.") && op.Tail == "" && !op.EndsBlock:
		return len(op.Results()) == 0
	}
	return !op.Is("scf.", "affine.", "vector.", "gpu.barrier")
}

// IsWorkgroupAllocation reports whether op allocates or frees the memory that a block's threads share.
func IsWorkgroupAllocation(op *mlirtext.Op) bool {
	if !op.Is("memref.alloc", "memref.alloca", "memref.dealloc") {
		return false
	}
	p := op.Parts()
	return slices.ContainsFunc(slices.Concat(p.OperandTypes, p.ResultTypes), workgroupType.MatchString)
}

var workgroupType = regexp.MustCompile(`^memref<.*, (3( : i\d+)?|#gpu\.address_space<workgroup>)>$`)
