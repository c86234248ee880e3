package emu

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/heap"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
)

func TestKernelFaults(t *testing.T) {
	freed := func(bytes uint64) func(*machine) driver.Ptr {
		return func(m *machine) driver.Ptr {
			p := must(m.Alloc(driver.DeviceMemory, bytes))
			m.ok(m.Free(driver.DeviceMemory, p))
			must(m.Alloc(driver.DeviceMemory, bytes))
			return p
		}
	}
	for phrase, address := range map[string]func(*machine) driver.Ptr{
		"0 bytes past the end of a device allocation of 256 bytes": func(m *machine) driver.Ptr {
			first, _ := m.zeros(driver.DeviceMemory, 64), m.zeros(driver.DeviceMemory, 64)
			return first + 256
		},
		"4 bytes before a pinned allocation": func(m *machine) driver.Ptr { return m.zeros(driver.PinnedMemory, 1) - 4 },
		"8 bytes at":                         freed(8),
		"which was freed":                    freed(8 << 20),
		"unregistered host memory":           (*machine).pageable,
		"past the end of a registered range": func(m *machine) driver.Ptr {
			p := m.pageable()
			m.ok(m.Register(p, 8))
			return p + 8
		},
		"on device 1, and the kernel runs on device 0": func(m *machine) driver.Ptr {
			return m.open(m.d, 1).zeros(driver.DeviceMemory, 1)
		},
	} {
		t.Run(phrase, func(t *testing.T) {
			m := newMachine(t, Options{Devices: 2})
			m.store(0, address(m), 1, 1, 1)
			m.fails(m.Synchronize(), driver.ErrIllegalAddress, "kernel store", phrase)
		})
	}
}

func TestPeerAccess(t *testing.T) {
	m := newMachine(t, Options{Devices: 2})
	peer := m.open(m.d, 1)
	p := peer.zeros(driver.DeviceMemory, 1)
	m.ok(m.SetPeerAccess(peer.Context, true))
	m.fails(m.SetPeerAccess(peer.Context, true), driver.ErrPeerAccessAlreadyEnabled)
	m.store(0, p, 1, 9, 1)
	m.ok(m.Synchronize())
	m.expect(p, 9)
}

func TestHazardsFollowTheLevelOfChecks(t *testing.T) {
	for phrase, offset := range map[string]driver.Ptr{"uninitialized": 4, "out-of-bounds": 8} {
		for _, level := range []Checks{DefaultChecks, StrictChecks, NoChecks} {
			m := newMachine(t, Options{Checks: level})
			p := must(m.Alloc(driver.DeviceMemory, 8))
			m.ok(m.Fill(p, 0, 4, 1, 0))
			m.add(0, p, p, 1, 1)
			m.ok(m.Synchronize())
			m.add(0, p, p+offset, 1, 1)
			err := m.Synchronize()
			if level == StrictChecks {
				m.fails(err, driver.ErrLaunchFailed, phrase)
				continue
			}
			m.ok(err)
			if got := m.warnings.String(); strings.Contains(got, phrase) != (level == DefaultChecks) || strings.Count(got, "\n") > 1 {
				t.Errorf("at level %d, the warnings for %s are %q", level, phrase, got)
			}
		}
	}
}

func TestEarlierWorkOutlivesFreeUnregisterAndUnload(t *testing.T) {
	m := newMachine(t, Options{})
	big, host, s := m.zeros(driver.DeviceMemory, 1<<20), m.pageable(), m.newStream()
	counter, size, err := m.Global(m.module, "counter")
	if m.ok(err); size != 4 {
		t.Errorf("the variable has %d bytes", size)
	}
	m.ok(m.Register(host, 4))
	release := m.hold(s)
	m.add(s, big, counter, 1, 10)
	m.add(s, host, big, 1, 100)
	stale := m.config("empty", 1, nil)
	m.ok(m.Free(driver.DeviceMemory, big))
	m.ok(m.Unregister(host))
	m.ok(m.UnloadModule(m.module))
	release()
	m.ok(m.Synchronize())
	m.expect(host, 117)
	m.fails(m.Launch(stale, s), driver.ErrInvalidHandle)
}

func TestCapacity(t *testing.T) {
	m := newMachine(t, Options{MemoryBytes: 1 << 20})
	free, _, _ := m.MemoryInfo()
	p := must(m.Alloc(driver.DeviceMemory, free-255))
	m.fails(errorOf(m.Alloc(driver.ManagedMemory, 1)), driver.ErrOutOfMemory, "of 1 bytes", "0 bytes free", "1048576")
	m.ok(m.Free(driver.DeviceMemory, p))
	m.fails(errorOf(m.Alloc(driver.PinnedMemory, math.MaxUint64)), driver.ErrOutOfMemory)
	m.fails(errorOf(m.Alloc(driver.DeviceMemory, 0)), driver.ErrInvalidValue)
	m.fails(m.Free(driver.DeviceMemory, p), driver.ErrInvalidValue, "already freed")
	p = must(m.Alloc(driver.DeviceMemory, free))
	m.fails(m.Free(driver.DeviceMemory, p+256), driver.ErrInvalidValue, "not the start")
	m.fails(m.Free(driver.PinnedMemory, p), driver.ErrInvalidValue)
}

func TestAllocationsStayApartAndAddressSpaceStaysBounded(t *testing.T) {
	m := newMachine(t, Options{})
	random := rand.New(rand.NewPCG(1, 1))
	type allocation struct {
		p, last driver.Ptr
		mark    uint32
	}
	var live [64]allocation
	for mark := range uint32(4 * heap.QuarantineLength) {
		a := &live[random.IntN(len(live))]
		if a.p != 0 {
			m.expect(a.p, a.mark)
			m.expect(a.last, a.mark)
			m.ok(m.Free(driver.DeviceMemory, a.p))
		}
		words := 1 + random.Uint64N(1<<random.IntN(17))
		p := must(m.Alloc(driver.DeviceMemory, 4*words))
		if p%256 != 0 {
			t.Fatalf("%#x is misaligned", p)
		}
		*a = allocation{p, p + driver.Ptr(4*words-4), mark}
		word(m.peek(a.p)).Store(mark)
		word(m.peek(a.last)).Store(mark)
	}
	if areas := m.d.heap.Areas(); areas > heap.QuarantineLength/10 {
		t.Errorf("%d areas are mapped", areas)
	}
}

func TestRegistrationCountsBytes(t *testing.T) {
	m := newMachine(t, Options{})
	p := m.pageable()
	m.ok(m.Register(p+4, 6))
	m.ok(m.Register(p+10, 6))
	m.fails(m.Register(p, 5), driver.ErrHostMemoryAlreadyRegistered)
	m.fails(m.Register(m.zeros(driver.DeviceMemory, 1), 4), driver.ErrInvalidValue)
	m.fails(m.Register(16, 4), driver.ErrInvalidValue)
	m.fails(m.Unregister(p+5), driver.ErrHostMemoryNotRegistered)
	m.ok(m.Fill(p+4, 7, 4, 3, 0))
	m.add(0, p+4, p+4, 3, 1)
	m.ok(m.Synchronize())
	m.expect(p, 0, 8, 8, 8, 0)
}

func TestFill(t *testing.T) {
	m := newMachine(t, Options{})
	p := m.zeros(driver.DeviceMemory, 4)
	m.ok(m.Fill(p+1, 0xaa01, 1, 3, 0))
	m.ok(m.Fill(p+6, 0xaa0302, 2, 3, 0))
	m.ok(m.Fill(p+12, 0x07060504, 4, 1, 0))
	m.ok(m.Synchronize())
	if got, want := hostmem.Bytes(uint64(m.peek(p)), 16), []byte{0, 1, 1, 1, 0, 0, 2, 3, 2, 3, 2, 3, 4, 5, 6, 7}; !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	m.fails(m.Fill(p+2, 0, 4, 1, 0), driver.ErrInvalidValue, "misaligned")
	m.fails(m.Fill(p, 0, 4, 5, 0), driver.ErrInvalidValue, "20 bytes", "16 bytes")
	m.fails(m.Fill(p, 0, 4, 1<<62, 0), driver.ErrInvalidValue)
	m.fails(m.Fill(m.pageable(), 0, 4, 1, 0), driver.ErrInvalidValue, "unregistered")
}

func TestOnlyPageableCopiesBlock(t *testing.T) {
	m := newMachine(t, Options{})
	p, pinned, host, s := m.zeros(driver.DeviceMemory, 1), m.zeros(driver.PinnedMemory, 1), m.pageable(), m.newStream()
	release := m.hold(s)
	m.ok(m.Copy(p, pinned, 4, s))
	word(pinned).Store(5)
	m.add(s, p, p, 1, 1)
	release()
	m.ok(m.Copy(host, p, 4, s))
	m.expect(host, 6)
}

func TestBadCopiesAreErrorsThatDoNotStick(t *testing.T) {
	m := newMachine(t, Options{})
	p, host, readOnly := m.zeros(driver.DeviceMemory, 2), m.pageable(), m.pageable()
	m.ok(unix.Mprotect(hostmem.Bytes(uint64(readOnly), hostmem.PageBytes), unix.PROT_READ))
	m.fails(m.Copy(readOnly, p, 8, 0), driver.ErrInvalidValue, "protected")
	m.fails(m.Copy(p, 0, 8, 0), driver.ErrInvalidValue)
	m.fails(m.Copy(p, 1<<60, 8, 0), driver.ErrInvalidValue, "unmapped")
	m.fails(m.Copy(host, p+4, 8, 0), driver.ErrInvalidValue, "out of bounds")
	m.ok(m.Copy(p, readOnly, 8, 0))
	m.ok(m.Free(driver.DeviceMemory, p))
	m.fails(m.Copy(host, p, 8, 0), driver.ErrInvalidValue, "freed")
}

func TestFreedMemoryThatWorkKeepsAliveIsBounded(t *testing.T) {
	const bytes = 1 << 30
	m := newMachine(t, Options{})
	for range 3 * maxUndrainedBytes / bytes {
		p := must(m.Alloc(driver.ManagedMemory, bytes))
		m.store(0, p, 1, 1, 1)
		m.ok(m.Free(driver.ManagedMemory, p))
		if pending := m.d.Stats().Pending; pending > maxUndrainedBytes/bytes+1 {
			t.Fatalf("%d kernels each keep a freed block alive", pending)
		}
	}
	m.ok(m.Synchronize())
}
