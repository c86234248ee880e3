package lower

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/collectives"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for warp regions passes values between lanes through one global for
// each type, which would be shared by all such values and by all warps of a block.

const exchangePrefix = "__shared_"

var regionWidth = regexp.MustCompile(`warp_size = (\d+)`)

// regionWidths returns the number of lanes of each warp region, by its location. The
// pass gives that location to the operations that take the region's place.
func (j *Job) regionWidths() map[mlirtext.Location]int {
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
func (j *Job) separateBuffers(widths map[mlirtext.Location]int) error {
	return j.rewrite("each value that passes between the lanes of a warp gets a buffer of its own", func(e *mlirtext.Editor) {
		for op := range e.Ops("memref.global", "memref.get_global") {
			if strings.HasPrefix(op.Symbol(), exchangePrefix) {
				e.Set(op, "")
			} else if op.Mentions("@" + exchangePrefix) {
				p, c := op.Parts(), collectives.Code{Code: e.Code("exchange", op)}
				width, part := max(widths[op.Location()], 1), exchangeBytes(p.ResultTypes[0])
				kind := fmt.Sprintf("memref<%dxi8, 3>", (j.blockThreads(op)+width-1)/width*part)
				all := c.Let("memref.alloc() {alignment = 16} : %s", kind)
				offset := c.Arith("muli", c.Arith("divui", c.Thread(), c.Index(width)), c.Index(part))
				c.Do("%s = memref.view %s[%s][] : %s to %s", p.Results[0], all, offset, kind, p.ResultTypes[0])
				c.Do("gpu.barrier")
				e.Set(op, c.String())
			}
		}
	}, "canonicalize")
}

// exchangeBytes returns enough bytes for a memref of scalars, as a multiple of 16.
func exchangeBytes(memref string) int {
	kind, bytes := mlirtext.ParseShaped(memref), 1
	for bytes*8 < mlirtext.Bits(kind.Element) {
		bytes *= 2
	}
	return (bytes*kind.Count() + 15) &^ 15
}
