package buffers

import (
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Bufferization writes a tensor's next value over the old one when no later operation
// reads that. It takes every region that it does not know to run once, where it stands.

// snapshotMark is on the memref.dealloc with which a task frees its copy of a tensor.
const snapshotMark = "cuasync.snapshot"

// Isolate gives each task a copy of the tensors that it uses from outside, made before
// it starts. A loop or a kernel that bufferization does not know gets a view that it
// cannot write to, so that each iteration or thread copies what it changes.
// toBuffer names the operation that gives a tensor's buffer in this version of MLIR.
func Isolate(e *mlirtext.Editor, toBuffer string) {
	for _, op := range e.InnerFirst("async.execute", "scf.parallel", "affine.parallel", "affine.for", "gpu.launch") {
		outside, inside, names := e.Code("outside", op), e.Code("inside", op), map[string]string{}
		for _, v := range op.Captured() {
			kind := v.Type()
			if !isDenseTensor(kind) || v.Op.Is("arith.constant") { // a constant is never written
				continue
			}
			shaped := mlirtext.ParseShaped(kind)
			switch buffer := shaped.Buffer(); {
			case v.Op.Is("tensor.empty"):
				empty := v.Op.Parts()
				empty.Results = []string{inside.Fresh()}
				inside.Add("%s", empty)
				names[v.Name] = empty.Results[0]
			case op.Is("async.execute") && !shaped.Unranked():
				snapshot := allocateLike(outside, v.Name, shaped, ", bufferization.manual_deallocation")
				outside.Do("bufferization.materialize_in_destination %s in writable %s : (%s, %s) -> ()", v.Name, snapshot, kind, buffer)
				names[v.Name] = inside.Let(`"bufferization.to_tensor"(%s) <{restrict, writable}> : (%s) -> %s`, snapshot, buffer, kind)
				free := e.Code("free", op)
				free.Do("memref.dealloc %s {bufferization.manual_deallocation, %s} : %s", snapshot, snapshotMark, buffer)
				e.Before(op.Blocks[0].Last(), free.String())
			default:
				view := outside.Let("%q(%s) <{read_only}> : (%s) -> %s", toBuffer, v.Name, kind, buffer)
				names[v.Name] = inside.Let(`"bufferization.to_tensor"(%s) <{restrict}> : (%s) -> %s`, view, buffer, kind)
			}
		}
		if len(names) > 0 {
			e.Before(op.Blocks[0].Ops[0], inside.String())
			e.Set(op, outside.String()+"\n"+op.Head+mlirtext.Rename(e.Body(op), names)+op.Tail)
		}
	}
}
