package device

import (
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
)

// Copy copies between any two kinds of memory. If Go memory is involved, keep
// points into it.
//
// A copy from or to pageable memory, or between two kinds of host memory, first waits for
// the stream's earlier work, and is done with Go memory when it returns. On a held
// stream it returns at once, and uses the memory in its turn.
func (s *Stream) Copy(dst, src driver.Ptr, bytes uint64, keep unsafe.Pointer) error {
	wait, err := s.TryCopy(dst, src, bytes, keep)
	if wait == nil {
		return err
	}
	s.lock()
	if !s.dependent() && !s.capturing() {
		_ = s.waitInDriver() // This ends sooner than polling would. The next try meets any error.
	}
	s.mu.Unlock()
	return untilDone(func() (async.Awaitable, error) { return s.TryCopy(dst, src, bytes, keep) })
}

// TryCopy is the form of Copy that does not wait for other work.
func (s *Stream) TryCopy(dst, src driver.Ptr, bytes uint64, keep unsafe.Pointer) (async.Awaitable, error) {
	if bytes > 0 && (dst == 0 || src == 0) {
		return nil, s.copyFailed(dst, src, bytes, driver.ErrInvalidValue.Errorf("an address is null"))
	}
	return s.trySubmit(s.copyStep(dst, src, bytes, keep))
}

func (s *Stream) copyStep(dst, src driver.Ptr, bytes uint64, keep unsafe.Pointer) step {
	transfer, stagesDst, stagesSrc := (*Stream).copyPieces, s.dev.lingers(dst, bytes), s.dev.lingers(src, bytes)
	if keep != nil {
		transfer = (*Stream).copyGoMemory
	}
	if stagesDst || stagesSrc {
		transfer = func(s *Stream, dst, src driver.Ptr, bytes uint64) error {
			return s.copyStaged(dst, src, bytes, stagesDst, stagesSrc)
		}
	}
	return step{drains: stagesDst || stagesSrc || s.dev.copyBlocks(dst, src, bytes), work: func() error {
		defer runtime.KeepAlive(keep)
		if bytes == 0 {
			return nil
		}
		return s.issue("copy", func() error { return transfer(s, dst, src, bytes) },
			func(err error) error { return s.copyFailed(dst, src, bytes, err) })
	}}
}

// CopyRows is Copy for several rows, in memory that the runtime has allocated.
func (s *Stream) CopyRows(r driver.Rows) error {
	describe := func(err error) error {
		return s.dev.health.Explain(err, "copying %d rows of %d bytes from %#x to %#x", r.Count, r.Bytes, r.Src, r.Dst)
	}
	next := step{drains: s.dev.copyBlocks(r.Dst, r.Src, r.Bytes), work: func() error {
		return s.issue("copy", func() error {
			s.traceCopy(r.Dst, r.Src, r.Bytes, r.Count)
			return s.dev.ctx.CopyRows(r, s.ds.handle)
		}, describe)
	}}
	return untilDone(func() (async.Awaitable, error) { return s.trySubmit(next) })
}

// copyBlocks reports whether the driver would make a copy on the calling thread. It does
// unless one side is on a device, and the other is there too or pinned.
func (d *Device) copyBlocks(dst, src driver.Ptr, bytes uint64) bool {
	if bytes == 0 {
		return false
	}
	switch to, from := d.ctx.Locate(dst), d.ctx.Locate(src); {
	case to.OnDevice:
		return !from.OnDevice && !d.pinned(src, from, bytes)
	case from.OnDevice:
		return !d.pinned(dst, to, bytes)
	default:
		return true
	}
}

// pinned reports whether adjoining pinned ranges cover some bytes, the first of which is at first.
func (d *Device) pinned(p driver.Ptr, first driver.Location, bytes uint64) bool {
	for n := first.PinnedBytes; n < bytes; n = d.ctx.Locate(p).PinnedBytes {
		if n == 0 {
			return false
		}
		p, bytes = p+driver.Ptr(n), bytes-n
	}
	d.rt.notePinned()
	return true
}

// Write copies what src holds now, with no pinned copy. It blocks until the stream's
// earlier work is done, unless that is held on the host.
func (s *Stream) Write(dst driver.Ptr, src []byte) error {
	return untilDone(func() (async.Awaitable, error) {
		s.lock()
		defer s.mu.Unlock()
		if err := cmp.Or(s.observable("copy from pageable memory"), s.usable()); err != nil {
			return nil, err
		}
		if len(s.held) > 0 {
			src = slices.Clone(src)
		}
		start := unsafe.Pointer(unsafe.SliceData(src))
		return s.runOrHold(s.copyStep(dst, driver.Ptr(start), uint64(len(src)), start))
	})
}

// Read fills dst, with no pinned copy, by the time that a later event completes.
// Since such a copy blocks, the stream is held until its earlier work is done. An
// adopted one blocks instead, or its owner's later work could overtake the copy.
func (s *Stream) Read(dst []byte, src driver.Ptr) error {
	start := unsafe.Pointer(unsafe.SliceData(dst))
	read := s.copyStep(driver.Ptr(start), src, uint64(len(dst)), start)
	return untilDone(func() (async.Awaitable, error) {
		s.lock()
		defer s.mu.Unlock()
		if err := cmp.Or(s.observable("copy to pageable memory"), s.usable()); err != nil {
			return nil, err
		}
		wait, err := s.runOrHold(read)
		if wait != nil && !s.adopted() {
			s.hold(read)
			return nil, nil
		}
		return wait, err
	})
}

func (s *Stream) copyFailed(dst, src driver.Ptr, bytes uint64, err error) error {
	return s.dev.health.Explain(err, "copying %d bytes from %#x to %#x", bytes, src, dst)
}

// copyPieces splits a copy where a registered range begins or ends, since the
// driver judges each side by its first byte.
func (s *Stream) copyPieces(dst, src driver.Ptr, bytes uint64) error {
	s.traceCopy(dst, src, bytes, 1)
	for {
		n := s.dev.rt.registry.UniformBytes(dst, src, bytes)
		if err := s.dev.ctx.Copy(dst, src, n, s.ds.handle); err != nil || n == bytes {
			return err
		}
		dst, src, bytes = dst+driver.Ptr(n), src+driver.Ptr(n), bytes-n
		s.ds.entries++
	}
}

// copyGoMemory is copyPieces for pageable memory that may change or be collected once it returns.
// The driver must go through a buffer of its own, and so is done with the memory by then,
// unless the device can reach pageable memory.
func (s *Stream) copyGoMemory(dst, src driver.Ptr, bytes uint64) error {
	err := s.copyPieces(dst, src, bytes)
	if err == nil && s.dev.info.ReachesPageable && !s.capturing() {
		err = s.dev.ctx.SynchronizeStream(s.ds.handle)
	}
	return err
}

// lingers reports whether the driver may take pageable memory for pages that it pinned earlier.
func (d *Device) lingers(p driver.Ptr, bytes uint64) bool {
	return d.rt.registry.Lingers(p, bytes) && !d.ctx.Locate(p).OnDevice
}

var errNoHostMemory = driver.ErrInvalidValue.Errorf("the host's memory is unmapped or protected")

// copyStaged keeps one or both sides of a copy from the driver, which gets a pageable buffer
// in their place. The stream's earlier work has finished.
func (s *Stream) copyStaged(dst, src driver.Ptr, bytes uint64, stagesDst, stagesSrc bool) (err error) {
	if s.capturing() {
		return driver.ErrStreamCaptureUnsupported.Errorf("cannot record a copy with memory that was unregistered while a token held work back")
	}
	if stagesSrc && !hostmem.Mapped(uint64(src), bytes) || stagesDst && !hostmem.Mapped(uint64(dst), bytes) {
		return errNoHostMemory
	}
	buffer := make([]byte, bytes)
	var pinner runtime.Pinner
	pinner.Pin(&buffer[0])
	defer pinner.Unpin()
	staged := driver.Ptr(unsafe.Pointer(&buffer[0]))
	if stagesSrc {
		err = copyOnHost(staged, src, bytes)
	} else {
		err = s.copyGoMemory(staged, src, bytes)
	}
	switch {
	case err != nil:
		return err
	case stagesDst:
		return copyOnHost(dst, staged, bytes)
	default:
		return s.copyGoMemory(dst, staged, bytes)
	}
}

func copyOnHost(dst, src driver.Ptr, bytes uint64) error {
	if !hostmem.Survives(func() { copy(hostmem.Bytes(uint64(dst), bytes), hostmem.Bytes(uint64(src), bytes)) }) {
		return errNoHostMemory
	}
	return nil
}

// Fill stores count elements of width 1, 2 or 4 bytes. It blocks only while the driver's
// queue is full.
func (s *Stream) Fill(dst driver.Ptr, value uint32, width int, count uint64) error {
	return untilDone(func() (async.Awaitable, error) { return s.TryFill(dst, value, width, count) })
}

// TryFill is the form of Fill that does not block.
func (s *Stream) TryFill(dst driver.Ptr, value uint32, width int, count uint64) (async.Awaitable, error) {
	switch {
	case width != 1 && width != 2 && width != 4:
		return nil, s.fillFailed(dst, width, count, driver.ErrInvalidValue.Errorf("the width must be 1, 2 or 4"))
	case count > 0 && (dst == 0 || dst%driver.Ptr(width) != 0):
		return nil, s.fillFailed(dst, width, count, driver.ErrInvalidValue.Errorf("the address is null or misaligned"))
	}
	return s.trySubmit(step{work: func() error { return s.issueFill(dst, value, width, count) }})
}

func (s *Stream) issueFill(dst driver.Ptr, value uint32, width int, count uint64) error {
	if count == 0 {
		return nil
	}
	return s.issue("fill", func() error {
		s.traceFill(count * uint64(width))
		return s.dev.ctx.Fill(dst, value, width, count, s.ds.handle)
	}, func(err error) error { return s.fillFailed(dst, width, count, err) })
}

func (s *Stream) fillFailed(dst driver.Ptr, width int, count uint64, err error) error {
	return s.dev.health.Explain(err, "filling %d elements of %d bytes at %#x", count, width, dst)
}
