package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/mlirtext"
)

const gpuToken = "!gpu.async.token"

// orderStreams gives each GPU operation the form that gpu-to-llvm accepts, in
// which it takes one token and gives one.
//
// gpu-async-region does that for a synchronous program. It breaks hand-written
// token graphs and host_shared allocations, so there the operations are edited
// one by one.
func (j *job) orderStreams() error {
	if !j.holds(lacksStream) {
		return nil
	}
	if !j.mentions(gpuToken) && !j.holds(isSharedAlloc) {
		return j.run(onFunctions("gpu-async-region"))
	}
	j.repair("GPU operations without exactly one token get a stream of their own", giveStream)
	return nil
}

// repair replaces each operation with what edit returns for it. The number is
// unique, for naming new values.
func (j *job) repair(description string, edit func(op *mlirtext.Op, number int) string) {
	number := 0
	edited := j.Module.Replace(func(op *mlirtext.Op) string {
		number++
		return edit(op, number)
	})
	if edited.String() != j.Module.String() {
		j.Module, j.Repairs = edited, append(j.Repairs, description)
	}
}

func isSharedAlloc(op *mlirtext.Op) bool { return op.Is("gpu.alloc") && op.Mentions("hostShared") }

func lacksStream(op *mlirtext.Op) bool {
	if !op.Is("gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset", "gpu.launch_func") || isSharedAlloc(op) {
		return false
	}
	s, ok := splitStreamOp(op)
	if !ok || op.Is("gpu.launch_func") && len(s.tokens) == 0 {
		return false
	}
	return len(s.tokens) != 1 || !s.async
}

// streamOp is the text of a GPU operation, with the tokens set apart.
type streamOp struct {
	results, attributes, location string
	tokens, operands              []string
	operandTypes, resultTypes     string // without the tokens taken
	async                         bool   // it gives a token
}

var (
	opParts      = regexp.MustCompile(`^(?:(%[^"]*) = )?"[^"]*"\(([^)]*)\)(.*) : \((.*)\) -> \(?(.*?)\)? (loc\(.*\))$`)
	firstSegment = regexp.MustCompile(`(operandSegmentSizes = array<i32: )\d+`)
)

func splitStreamOp(op *mlirtext.Op) (s streamOp, ok bool) {
	part := opParts.FindStringSubmatch(op.Head)
	if part == nil {
		return s, false
	}
	s = streamOp{results: part[1], attributes: part[3], operandTypes: part[4], resultTypes: part[5], location: part[6]}
	s.operands = strings.Fields(strings.ReplaceAll(part[2], ",", " "))
	s.async = strings.HasSuffix(s.resultTypes, gpuToken)
	for len(s.operands) > 0 && strings.HasPrefix(s.operandTypes, gpuToken) {
		s.tokens, s.operands = append(s.tokens, s.operands[0]), s.operands[1:]
		s.operandTypes = strings.TrimPrefix(s.operandTypes[len(gpuToken):], ", ")
	}
	return s, true
}

// giveStream joins an operation's tokens into a new one for it to take. If the
// operation was synchronous, the host then waits for it.
func giveStream(op *mlirtext.Op, number int) string {
	if !lacksStream(op) {
		return op.Head
	}
	s, _ := splitStreamOp(op)
	stream, done := fmt.Sprint("%stream", number), fmt.Sprint("%done", number)
	join := fmt.Sprintf(`%s = "gpu.wait"(%s) : (%s) -> %s %s`,
		stream, list(s.tokens...), list(slices.Repeat([]string{gpuToken}, len(s.tokens))...), gpuToken, s.location)
	wait := ""
	if !s.async {
		s.results, s.resultTypes = list(s.results, done), list(s.resultTypes, gpuToken)
		wait = fmt.Sprintf("\n"+`"gpu.wait"(%s) : (%s) -> () %s`, done, gpuToken, s.location)
	}
	return fmt.Sprintf("%s\n%s = %q(%s)%s : (%s) -> (%s) %s%s", join,
		s.results, op.Name, list(stream, list(s.operands...)), firstSegment.ReplaceAllString(s.attributes, "${1}1"),
		list(gpuToken, s.operandTypes), s.resultTypes, s.location, wait)
}

// restoreStack brackets a lowered launch with a save and a restore of the stack.
// A launch allocates its arguments there, so a loop would overflow it.
func restoreStack(op *mlirtext.Op, number int) string {
	if !op.Is("gpu.launch_func") || op.InEntryBlock {
		return op.Head
	}
	return fmt.Sprintf(`%%stack%[1]d = "llvm.intr.stacksave"() : () -> !llvm.ptr loc(unknown)
%[2]s
"llvm.intr.stackrestore"(%%stack%[1]d) : (!llvm.ptr) -> () loc(unknown)`, number, op.Head)
}

// list joins the items that are not empty with commas.
func list(items ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" }), ", ")
}
