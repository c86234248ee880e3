// Package access checks each access that a kernel makes to memory, and records what a launch touches.
//
// A [Spec] says what one instruction does to memory. [Warp.Locate] checks it for a warp's lanes,
// and returns where their bytes are. A check that fails is reported through the warp's [Owner].
//
// Looking up an address takes a lock, so each goroutine's [Checker] keeps a site for each
// instruction: the region or shared variable that the instruction touched last. Most accesses
// then need one comparison. The interpreter's vector code reads the same sites, and compiled
// code gets [Windows] that are opened from them. The sites also gather the launch's [Footprint].
//
// Only [Memory] is shared between goroutines. All else belongs to the one that runs the warps.
package access
