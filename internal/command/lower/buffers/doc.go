// Package buffers looks after the buffers that bufferization makes for tensors.
//
// MLIR's passes take a program to run from top to bottom, and to have no memory of its
// own. These edits go around the passes, so that they also suit a program with tasks,
// kernels and its own memrefs:
//
//   - [Owner.HandOver] passes tensors as buffers where MLIR cannot follow them, as through async values.
//   - [Isolation.Apply], before bufferization, keeps concurrent code from sharing a buffer.
//   - [FreeSparse] frees sparse tensors, also before bufferization. [HideSparseFrees] and
//     [ExpandStandIns] take those frees past the pass for sparse tensors.
//   - [Owner.Adopt] finds the memref results that are buffers of tensors.
//   - [Owner.CopyForKernels] copies what a kernel reads into buffers that we allocate.
//   - [Owner.FreeEarly] frees the buffers that stay in their block.
//   - [Owner.Disguise] and [Owner.Reveal] go around the pass that frees the others.
//   - [Owner.Place] moves a kernel's buffers to managed memory.
//   - [FreeWithValues] has the runtime free the buffer that an async value holds.
package buffers
