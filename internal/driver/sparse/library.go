package sparse

import "github.com/cuasync/cuasync/internal/driver"

// Library runs the operations of one device: NVIDIA's libraries do, or the emulator.
// Goroutines may share it. Operations have passed [Operation.Check].
type Library interface {
	// Open prepares for 2:4 products, or for the others. Any other method does so
	// when it has to; this one reports a missing library early.
	Open(structured bool) error
	// BufferSizes returns the bytes needed at Workspace, Compressed and CompressionSpace.
	BufferSizes(*Operation) ([3]uint64, error)
	// Run queues any operation but an SpGEMM, and does not block.
	Run(*Operation, driver.Stream) error
	NewProduct() Product
	// Close gives back what the library holds. It can be used again afterwards.
	Close()
}

// Product is an SpGEMM, in cuSPARSE's three steps. The first two are each called
// twice: without a Workspace they return how many bytes it needs, and with one of
// that many bytes they do their work. They may wait for it. One goroutine uses a
// Product at a time.
type Product interface {
	Estimate(o *Operation, bytes uint64, s driver.Stream) (uint64, error)
	Compute(o *Operation, bytes uint64, s driver.Stream) (uint64, error)
	// Entries is how many the result has, once Compute has done its work.
	Entries() int64
	// Copy queues a copy of the result to the arrays of C.
	Copy(o *Operation, s driver.Stream) error
	Close()
}
