package memory

import (
	"math/rand/v2"
	"testing"
)

// The rest of the package is tested through the streams of package device.

func TestSizeClassesWasteLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		bytes := 1 + random.Uint64()>>(1+random.IntN(63))
		if size := roundUp(bytes); size < bytes || size-bytes > max(granule, bytes/8) || roundUp(size) != size {
			t.Fatalf("%d becomes %d", bytes, size)
		}
	}
}
