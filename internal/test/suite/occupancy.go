package suite

import "github.com/cuasync/cuasync/cuda"

var occupancyBehaviours = []Behaviour{
	{"Occupancy", occupancy},
	{"BestConfig", bestConfig},
}

// The bounds are from the CUDA Programming Guide's table of compute capabilities. From
// 7.0 on, a multiprocessor holds 1,024 to 2,048 threads, in at most 16 to 32 blocks.
func occupancy(r *rig) {
	k, most := r.kernels["stage"], r.device.Info().MaxSharedBytes
	for _, c := range []struct{ threads, sharedBytes, low, high int }{
		{1024, 0, 1, 2}, {256, 0, 4, 8}, {1, 0, 16, 32}, {32, most, 1, 1}, {32, most / 3, 2, 3}, {32, most + 1, 0, 0}, {1025, 0, 0, 0}, {1 << 32, 1 << 32, 0, 0},
	} {
		if blocks := try(k.Occupancy(c.threads, c.sharedBytes)).must(r); blocks < c.low || blocks > c.high {
			r.Errorf("%d blocks of %d threads and %d bytes, want %d to %d", blocks, c.threads, c.sharedBytes, c.low, c.high)
		}
	}
	r.fails(try(k.Occupancy(0, 0)).err, cuda.ErrInvalidValue, "0 threads")
	r.fails(try(k.Occupancy(32, -1)).err, cuda.ErrInvalidValue, "-1 bytes")
	r.ok(r.module.Close())
	r.fails(try(k.Occupancy(32, 0)).err, cuda.ErrClosed)
}

func bestConfig(r *rig) {
	k := r.compile("k() .maxntid 256 { ret; }")
	c := try(k.BestConfig(nil)).must(r)
	if c.Block.X != 256 {
		r.Errorf("the best block has %d threads, and the kernel allows 256", c.Block.X)
	}
	c.Cooperative = true
	r.ok(r.s.Launch(k, c))
	c.Grid.X++
	r.fails(r.s.Launch(k, c), cuda.ErrCooperativeLaunchTooLarge)

	most := r.device.Info().MaxSharedBytes
	c = try(k.BestConfig(func(threads int) int { return most / 128 * threads })).must(r)
	if c.Block.X != 128 || int(c.Grid.X) != r.device.Info().Multiprocessors {
		r.Errorf("where shared memory has room for 128 threads, the best launch is %+v", c)
	}
	r.ok(r.s.Launch(k, c))
	r.fails(try(k.BestConfig(func(int) int { return most + 1 })).err, cuda.ErrInvalidValue, "shared memory")
	r.ok(r.s.Synchronize(r.ctx))
}
