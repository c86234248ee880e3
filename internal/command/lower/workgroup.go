package lower

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

var alignment = regexp.MustCompile(`alignment = \d+ : i64, `)

// managesWorkgroupMemory reports whether op allocates or frees it in a kernel.
func managesWorkgroupMemory(op *mlirtext.Op) bool {
	return loops.IsWorkgroupAllocation(op) && op.OnDevice()
}

// declareWorkgroupMemory turns allocations of workgroup memory into globals of
// their gpu.module. MLIR's conversion would give each thread a buffer of its own.
func (j *Job) declareWorkgroupMemory() error {
	if !j.holds(managesWorkgroupMemory) {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	names, globals := map[*mlirtext.Op]string{}, map[*mlirtext.Op]string{}
	for op := range j.Module.Ops("memref.alloc", "memref.alloca") {
		if !managesWorkgroupMemory(op) {
			continue
		}
		p := op.Parts()
		if len(p.Operands) > 0 || strings.Contains(p.ResultTypes[0], "strided<") {
			e := j.Source.Errorf(op.Location(), "'%s' in a kernel cannot allocate workgroup memory of a dynamic size or with strides", op.Name)
			e.Cause = "workgroup memory is laid out before the launch; use a plain static shape or gpu.dynamic_shared_memory"
			return e
		}
		names[op] = fmt.Sprint("cuasync_workgroup", len(names))
		globals[op.Inside("gpu.module")] += "\n" + mlirtext.Parts{
			Name: "memref.global", Location: p.Location,
			Attributes: fmt.Sprintf(` <{%ssym_name = %q, sym_visibility = "private", type = %s}>`, alignment.FindString(p.Attributes), names[op], p.ResultTypes[0]),
		}.String()
	}
	return j.editLines("allocations of workgroup memory become globals", func(op *mlirtext.Op, _ int) string {
		switch {
		case !managesWorkgroupMemory(op):
			return op.Head + globals[op]
		case op.Is("memref.dealloc"):
			return ""
		}
		p := op.Parts()
		p.Name, p.Attributes = "memref.get_global", " <{name = @"+names[op]+"}>"
		return p.String()
	})
}
