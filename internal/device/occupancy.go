package device

import "github.com/cuasync/cuasync/internal/driver"

// Occupancy is how many of the kernel's blocks one multiprocessor holds at a time. It is
// 0 for a block that could not be launched.
func (k *Kernel) Occupancy(threads, sharedBytes int) (int, error) {
	d := k.dev
	f, err := k.on(d)
	switch {
	case err != nil:
		return 0, err
	case d.Err() != nil:
		return 0, d.Err()
	case threads < 1 || sharedBytes < 0:
		return 0, driver.ErrInvalidValue.Errorf("a block cannot have %d threads and %d bytes of shared memory", threads, sharedBytes)
	case threads > f.MaxThreads || sharedBytes > d.info.SharedBytesOptedIn-f.StaticSharedBytes:
		return 0, nil
	}
	// The driver answers 0 for shared memory that the kernel has not opted in to.
	single := driver.Dim{X: 1, Y: 1, Z: 1}
	blocks, err := 0, f.admit(&Config{Grid: single, Block: single, SharedBytes: uint32(sharedBytes)})
	if err == nil {
		blocks, err = d.ctx.Occupancy(f.handle, threads, uint64(sharedBytes))
	}
	if err != nil {
		return 0, d.explain(err, "finding the occupancy of kernel %s", k.name)
	}
	return blocks, nil
}
