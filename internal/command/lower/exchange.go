package lower

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for warp regions passes values between lanes through one global for
// each type, which would be shared by all such values and by all warps of a block.

const exchangePrefix = "__shared_"

var (
	exchangeType = regexp.MustCompile(`^memref<((?:\d+x)*)[a-z]+(\d*)`)
	regionWidth  = regexp.MustCompile(`warp_size = (\d+)`)
)

// regionWidths returns the number of lanes of each warp region, by its location. The
// pass gives that location to the operations that take the region's place.
func (j *job) regionWidths() map[mlirtext.Location]int {
	widths := map[mlirtext.Location]int{}
	for op := range j.Module.Ops() {
		if match := regionWidth.FindStringSubmatch(op.Head + op.Tail); isWarpRegion(op) && match != nil {
			widths[op.Location()], _ = strconv.Atoi(match[1])
		}
	}
	return widths
}

// separateBuffers gives each use of the pass's globals an allocation with a part for
// each warp. A barrier keeps a loop's next pass from overwriting what is being read.
func (j *job) separateBuffers(widths map[mlirtext.Location]int) {
	j.repair("each value that passes between the lanes of a warp gets a buffer of its own", func(op *mlirtext.Op, number int) string {
		if op.Is("memref.global") && strings.HasPrefix(op.Symbol(), exchangePrefix) {
			return ""
		}
		if !op.Is("memref.get_global") || !op.Mentions("@"+exchangePrefix) {
			return op.Head
		}
		p := op.Parts()
		width, part := max(widths[op.Location()], 1), exchangeBytes(p.ResultTypes[0])
		all := mlirtext.Parts{
			Results: []string{fmt.Sprintf("%%exchange%d", number)}, Name: "memref.alloc", Location: p.Location,
			Attributes:  " <{alignment = 16 : i64, operandSegmentSizes = array<i32: 0, 0>}>",
			ResultTypes: []string{fmt.Sprintf("memref<%dxi8, 3>", (j.blockThreads(op)+width-1)/width*part)},
		}
		c := indexCode{stem: all.Results[0], location: p.Location}
		offset := c.emit("arith.muli", "", c.emit("arith.divui", "", c.threadIndex(), c.constant(width)), c.constant(part))
		p.Name, p.Attributes = "memref.view", ""
		p.Operands, p.OperandTypes = []string{all.Results[0], offset}, []string{all.ResultTypes[0], "index"}
		barrier := mlirtext.Parts{Name: "gpu.barrier", Location: p.Location}
		return strings.Join(append(c.lines, all.String(), p.String(), barrier.String()), "\n")
	})
}

// exchangeBytes returns enough bytes for a memref of scalars, as a multiple of 16.
func exchangeBytes(memref string) int {
	match := exchangeType.FindStringSubmatch(memref)
	if match == nil {
		return 0
	}
	bits, err := strconv.Atoi(match[2])
	if err != nil {
		bits = 64 // an index
	}
	bytes := 1
	for bytes*8 < bits {
		bytes *= 2
	}
	for dimension := range strings.FieldsFuncSeq(match[1], func(r rune) bool { return r == 'x' }) {
		n, _ := strconv.Atoi(dimension)
		bytes *= n
	}
	return (bytes + 15) &^ 15
}
