package cuda

import "github.com/cuasync/cuasync/internal/driver"

// Occupancy is how many of the kernel's blocks one multiprocessor holds at a time, if
// each has so many threads and bytes of dynamic shared memory. It is 0 if such a block
// cannot be launched. The answer is for the device that loaded the module. The emulator
// answers as an H100 would for a kernel whose registers set no limit.
func (k *Kernel) Occupancy(threads, sharedBytes int) (blocks int, err error) {
	if err := k.module.enter(); err != nil {
		return 0, err
	}
	defer k.module.leave()
	return k.inner.Occupancy(threads, sharedBytes)
}

// BestConfig finds the largest one-dimensional block that keeps the most threads on a
// multiprocessor, and the grid that then just fills the device. That grid is also the
// largest for a cooperative launch. sharedBytes gives the dynamic shared memory that a
// block of a size needs, and may be nil for none.
func (k *Kernel) BestConfig(sharedBytes func(threads int) int) (Config, error) {
	if sharedBytes == nil {
		sharedBytes = func(int) int { return 0 }
	}
	threads, blocks, err := driver.BestBlockSize(k.inner.MaxThreads(), func(threads int) (int, error) {
		return k.Occupancy(threads, sharedBytes(threads))
	})
	if err != nil {
		return Config{}, err
	}
	if blocks == 0 {
		return Config{}, invalid("no block of kernel %s fits on a multiprocessor with the shared memory that it needs", k.Name())
	}
	return Config{
		Grid:        Dim{X: uint32(blocks * k.module.device.inner.Info().Multiprocessors)},
		Block:       Dim{X: uint32(threads)},
		SharedBytes: uint32(sharedBytes(threads)),
	}, nil
}
