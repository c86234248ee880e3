package buffers

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Bufferization writes a tensor's next value over the old one when no later operation
// reads that. It takes every region that it does not know to run once, where it stands.

// snapshotMark is on the memref.dealloc with which a task frees its copy of a tensor.
const snapshotMark = "cuasync.snapshot"

// Isolation keeps code that runs concurrently from sharing a buffer that one side writes.
type Isolation struct {
	// ToBuffer names the operation that gives a tensor's buffer in this version of MLIR.
	ToBuffer string
	// Share lets tasks read a tensor in place. It is true only if no pass before the
	// bufferization removes operations whose results are unused.
	Share bool
}

// viewOf returns a tensor's buffer, for reading.
func viewOf(c *mlirtext.Code, toBuffer, tensor, kind string) string {
	return c.Let("%q(%s) <{read_only}> : (%s) -> %s", toBuffer, tensor, kind, mlirtext.ParseShaped(kind).Buffer())
}

// isEmpty reports whether v is a tensor that has no contents yet.
func isEmpty(v value) bool {
	return v.Op.Is("tensor.empty") ||
		v.Op.Is("bufferization.alloc_tensor") && isSparseTensor(v.Type()) && !slices.ContainsFunc(v.Op.Parts().OperandTypes, isTensor)
}

// emptyLike makes such a tensor again, which is as good as a copy. The pass for sparse
// tensors even fills only one that it sees to be empty.
func emptyLike(c *mlirtext.Code, v value) string {
	empty := v.Op.Parts()
	empty.Results = c.Names(1)
	c.Add("%s", empty)
	return empty.Results[0]
}

// Apply gives a task, a parallel loop or a kernel a view of each tensor that it uses from
// outside. It cannot write to the view, so it copies what it changes. The code around a
// task must leave the tensor alone meanwhile, so it reads it once more behind the await.
// A task that is not seen to be awaited gets a copy instead, and frees it.
func (i Isolation) Apply(e *mlirtext.Editor) {
	var sparse *sparseUse
	calls := newStandIns(e)
	if e.Has("async.execute") {
		sparse = newSparseUse(e.Module)
	}
	for _, op := range e.InnerFirst("async.execute", "scf.parallel", "affine.parallel", "affine.for", "gpu.launch") {
		outside, inside, names := e.Code("outside", op), e.Code("inside", op), map[string]string{}
		for _, v := range op.Captured() {
			kind := v.Type()
			if isEmpty(v) {
				names[v.Name] = emptyLike(inside, v)
				continue
			}
			if isSparseTensor(kind) && op.Is("async.execute") {
				if name := sparse.copyForTask(calls, op, v, outside, inside); name != "" {
					names[v.Name] = name
				}
			}
			if !isDenseTensor(kind) || v.Op.Is("arith.constant") { // a constant is never written
				continue
			}
			shaped := mlirtext.ParseShaped(kind)
			view := func(c *mlirtext.Code) string { return viewOf(c, i.ToBuffer, v.Name, kind) }
			var await *mlirtext.Op
			if op.Is("async.execute") && i.Share {
				await = awaitOf(e.Module, op, v)
			}
			switch buffer := shaped.Buffer(); {
			case op.Is("async.execute") && await == nil && !shaped.Unranked():
				snapshot := allocateLike(outside, v.Name, shaped, ", bufferization.manual_deallocation")
				outside.Do("bufferization.materialize_in_destination %s in writable %s : (%s, %s) -> ()", v.Name, snapshot, kind, buffer)
				names[v.Name] = inside.Let(`"bufferization.to_tensor"(%s) <{restrict, writable}> : (%s) -> %s`, snapshot, buffer, kind)
				free := e.Code("free", op)
				free.Do("memref.dealloc %s {bufferization.manual_deallocation, %s} : %s", snapshot, snapshotMark, buffer)
				e.Before(op.Blocks[0].Last(), free.String())
			default:
				names[v.Name] = inside.Let(`"bufferization.to_tensor"(%s) <{restrict}> : (%s) -> %s`, view(outside), buffer, kind)
				if await != nil {
					later := e.Code("later", op)
					view(later)
					e.After(await, later.String())
				}
			}
		}
		if len(names) > 0 {
			e.Before(op.Blocks[0].Ops[0], inside.String())
			e.Set(op, outside.String()+"\n"+op.Head+mlirtext.Rename(e.Body(op), names)+op.Tail)
		}
	}
}
