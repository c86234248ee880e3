package driver

// WarpSize is the number of threads in a warp.
const WarpSize = 32

// BestBlockSize does what cuOccupancyMaxPotentialBlockSize does. Among maxThreads
// and the multiples of a warp below it, it finds the block size that keeps the most
// threads on a multiprocessor, and prefers the larger of two that tie. occupancy
// says how many blocks of a size fit on one. Both results are 0 if no size fits.
func BestBlockSize(maxThreads int, occupancy func(threads int) (blocks int, err error)) (threads, blocks int, err error) {
	for size := maxThreads; size > 0; size = (size - 1) / WarpSize * WarpSize {
		n, err := occupancy(size)
		if err != nil {
			return 0, 0, err
		}
		if n*size > blocks*threads {
			threads, blocks = size, n
		}
	}
	return threads, blocks, nil
}
