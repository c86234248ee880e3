package codegen

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// chunkLanes is how many lanes one vector holds. A warp is four chunks.
const (
	chunkLanes = 8
	chunks     = ir.WarpSize / chunkLanes
)

// writer collects a module in LLVM's text form.
type writer struct {
	*plan
	code     strings.Builder
	names    int
	prelude  []string // declarations, constants and helpers
	defined  map[string]bool
	arrivals []string // the incoming values of the block "arrive"
}

// do writes an instruction.
func (w *writer) do(format string, args ...any) { fmt.Fprintf(&w.code, "  "+format+"\n", args...) }

// let writes an instruction, and returns the name of its result.
func (w *writer) let(format string, args ...any) string {
	name := "%" + w.newLabel()
	w.code.WriteString("  " + name + " = ")
	fmt.Fprintf(&w.code, format+"\n", args...)
	return name
}

func (w *writer) newLabel() string {
	w.names++
	return "v" + strconv.Itoa(w.names)
}

func (w *writer) begin(label string) { w.code.WriteString(label + ":\n") }

// define adds something to the prelude, unless its name is there.
func (w *writer) define(name string, text func() string) {
	if !w.defined[name] {
		w.defined[name], w.prelude = true, append(w.prelude, text())
	}
}

// intrinsic calls one of LLVM's functions. The arguments are types and values in turn.
func (w *writer) intrinsic(result, name string, args ...string) string {
	var types, typed []string
	for pair := range slices.Chunk(args, 2) {
		types, typed = append(types, pair[0]), append(typed, pair[0]+" "+pair[1])
	}
	w.define(name, func() string { return fmt.Sprintf("declare %s @llvm.%s(%s)", result, name, strings.Join(types, ", ")) })
	return w.let("call %s @llvm.%s(%s)", result, name, strings.Join(typed, ", "))
}

// at returns a pointer some bytes past another.
func (w *writer) at(pointer string, offset uint64) string {
	if offset == 0 {
		return pointer
	}
	return w.let("getelementptr i8, ptr %s, i64 %d", pointer, int64(offset))
}

func (w *writer) load(t any, pointer string, offset uint64) string {
	return w.let("load %v, ptr %s, align 1", t, w.at(pointer, offset))
}

func (w *writer) store(t any, value, pointer string, offset uint64) {
	w.do("store %v %s, ptr %s, align 1", t, value, w.at(pointer, offset))
}

// storeWhole is a store that LLVM must not turn into a masked one, which is slow on many processors.
func (w *writer) storeWhole(t, value, pointer string) {
	w.do("store volatile %s %s, ptr %s, align 1", t, value, pointer)
}

// both joins conditions, of which the first may be empty.
func (w *writer) both(first, second string) string {
	if first == "" {
		return second
	}
	return w.let("and i1 %s, %s", first, second)
}

func vectorOf(lanes int, t typ) string { return fmt.Sprintf("<%d x %v>", lanes, t) }

// suffix is how a type appears in the name of an intrinsic.
func (t typ) suffix() string {
	if t.isFloat() {
		return fmt.Sprint("f", t.bits())
	}
	return t.String()
}

func literal(t typ, x uint64) string {
	switch {
	case t.isFloat():
		return fmt.Sprintf("0x%016X", x)
	case t == i128:
		return strconv.FormatUint(x, 10)
	}
	return strconv.FormatInt(t.signed(x), 10)
}

// literals is a constant vector.
func literals(t typ, lanes int, entry func(i int) uint64) string {
	text := append(make([]byte, 0, 16*lanes), '<')
	for i := range lanes {
		text = append(append(append(append(text, t.String()...), ' '), literal(t, entry(i))...), ',')
	}
	text[len(text)-1] = '>'
	return string(text)
}

func repeated(t typ, x uint64) string { return literals(t, chunkLanes, func(int) uint64 { return x }) }

// rearranged picks some elements of one or two vectors of a type.
func (w *writer) rearranged(vectorType, first, second string, lanes int, from func(i int) uint64) string {
	return w.let("shufflevector %s %s, %[1]s %[3]s, <%d x i32> %s", vectorType, first, second, lanes, literals(i32, lanes, from))
}

func (w *writer) splat(t typ, scalar string) string {
	vector := vectorOf(chunkLanes, t)
	return w.let("shufflevector %s %s, %[1]s poison, <8 x i32> zeroinitializer", vector, w.let("insertelement %s poison, %v %s, i32 0", vector, t, scalar))
}

// table returns a constant array of a pattern's 64-bit entries.
func (w *writer) table(p *pattern) string {
	entries := literals(i64, ir.WarpSize, func(i int) uint64 { return p[i] })
	sum := sha256.Sum256([]byte(entries))
	name := fmt.Sprintf("@table.%x", sum[:8])
	w.define(name, func() string { return fmt.Sprintf("%s = private constant <32 x i64> %s, align 32", name, entries) })
	return name
}
