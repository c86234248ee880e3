package tensormaps

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *Cache) address(d *device.Device, t *driver.TensorTiling) (driver.Ptr, error) {
	for {
		p, wait, err := c.TryAddress(d, t, t.Base)
		if wait == nil {
			return p, err
		}
		_ = wait.Wait(context.Background())
	}
}

func tilingOf(b *device.Block) *driver.TensorTiling {
	return &driver.TensorTiling{Rank: 1, Base: b.Ptr(), Dims: [5]uint64{4096}, Box: [5]uint32{16}, Steps: [5]uint32{1}}
}

func TestCopiesAreSharedAndEndWithTheirTensor(t *testing.T) {
	emulator := must(emu.Open(emu.Options{}))
	d := must(must(device.New(emulator)).Device(0))
	defer d.Close()
	var c Cache
	s := d.NewStream()
	b := must(s.Alloc(driver.DeviceMemory, 4096))
	tiling := tilingOf(b)
	first, want, got := must(c.address(d, tiling)), new(driver.TensorMap), new(driver.TensorMap)
	if err := errors.Join(Encode(d, want, tiling), s.Read(got[:], first), s.Synchronize(t.Context())); err != nil || *got != *want {
		t.Fatalf("the device has %x, not %x: %v", *got, *want, err)
	}
	if must(c.address(d, tiling)) != first {
		t.Error("the same tiling got another copy")
	}
	if tiling.Box[0] = 32; must(c.address(d, tiling)) == first {
		t.Error("another tiling got the same copy")
	}
	tiling.Box[0] = 257
	if _, err := c.address(d, tiling); !errors.Is(err, driver.ErrInvalidValue) || !strings.Contains(err.Error(), "257") {
		t.Errorf("a box of 257: %v", err)
	}
	if n := d.Stats().Allocations; n != 1 {
		t.Errorf("the program is said to have %d allocations", n)
	}
	if err := s.Free(b); err != nil || emulator.Stats().Allocations != 0 {
		t.Errorf("%d allocations are left: %v", emulator.Stats().Allocations, err)
	}
}

func TestCopiesOfClosedDevicesAreForgotten(t *testing.T) {
	rt := must(device.New(must(emu.Open(emu.Options{}))))
	var c Cache
	for range 3 * fewCopies {
		d := must(rt.Device(0))
		must(c.address(d, tilingOf(must(d.NewStream().Alloc(driver.DeviceMemory, 4096)))))
		must(0, d.Close())
	}
	if len(c.copies) > fewCopies {
		t.Errorf("%d copies are remembered", len(c.copies))
	}
}
