// Package buffers frees the buffers that bufferization makes for tensors, and puts those
// that kernels use where a GPU can reach them.
//
// MLIR's passes assume that a program runs from top to bottom and has no memory of its own.
// The edits here go before and after those passes, so that they also suit a program with
// tasks, kernels and its own memrefs. A buffer is "ours" if the command must free it. It
// "escapes" if it may be used where the command cannot follow it, and is then the program's.
//
// Before bufferization:
//
//   - [Survey] notes which memory is the program's own.
//   - [Owner.HandOver] passes tensors as buffers where MLIR cannot follow them, as through async values.
//   - [Isolation.Apply] keeps concurrent code from sharing a buffer.
//   - [KeepBlocksApart] keeps MLIR from making branches that pass sparse tensors.
//   - [FreeSparse] frees and copies sparse tensors, through calls that [ExpandStandIns] later replaces.
//   - [UpdateInPlace] edits a loop that the pass for sparse tensors refuses.
//
// After it:
//
//   - [Owner.CopyEscapingResults] keeps one buffer that escapes from taking others with it.
//   - [Owner.SeparateResults] keeps a caller from freeing one buffer twice.
//   - [Owner.Adopt] finds the memref results that are buffers of tensors.
//   - [Owner.CopyForKernels] copies what a kernel reads into buffers of ours.
//   - [Owner.FreeAfterTasks] and [Owner.FreeEarly] free the buffers that stay in their block.
//   - [Owner.Disguise] and [Owner.Reveal] go around the pass that frees the others.
//   - [Owner.Place] moves a kernel's buffers to managed memory.
//   - [Owner.MoveToHeap] makes buffers of ours out of the allocas that outlive their iteration.
//   - [FreeWithValues] has the runtime free the buffer that an async value holds.
package buffers
