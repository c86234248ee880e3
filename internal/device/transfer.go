package device

import (
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/sched"
)

// Copy copies between any two kinds of memory. If Go memory is involved, keep
// points into it.
//
// A copy from or to pageable memory may block, and has used that memory when it
// returns. On a held stream it returns at once, and uses the memory in its turn.
func (s *Stream) Copy(dst, src driver.Ptr, bytes uint64, keep unsafe.Pointer) error {
	if bytes > 0 && (dst == 0 || src == 0) {
		return s.copyFailed(dst, src, bytes, driver.ErrInvalidValue.Errorf("an address is null"))
	}
	return s.submit(func() error { return s.issueCopy(dst, src, bytes, keep) })
}

func (s *Stream) issueCopy(dst, src driver.Ptr, bytes uint64, keep unsafe.Pointer) error {
	defer runtime.KeepAlive(keep)
	if bytes == 0 {
		return nil
	}
	return s.issue("copy", func() error { return s.copyPieces(dst, src, bytes) },
		func(err error) error { return s.copyFailed(dst, src, bytes, err) })
}

// Write copies what src holds now, with no pinned copy. It may block until the
// stream's earlier work is done, unless that is held on the host.
func (s *Stream) Write(dst driver.Ptr, src []byte) (err error) {
	sched.Blocking(func() {
		s.lock()
		defer s.mu.Unlock()
		if err = cmp.Or(s.observable("copy from pageable memory"), s.usable()); err != nil {
			return
		}
		if len(s.held) > 0 {
			src = slices.Clone(src)
		}
		start := unsafe.Pointer(unsafe.SliceData(src))
		err = s.runOrHold(func() error { return s.issueCopy(dst, driver.Ptr(start), uint64(len(src)), start) })
	})
	return err
}

// Read fills dst, with no pinned copy, by the time that a later event completes.
// Since such a copy blocks, the stream is held until its earlier work is done. An
// adopted one blocks instead, or its owner's later work could overtake the copy.
func (s *Stream) Read(dst []byte, src driver.Ptr) error {
	s.lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.observable("copy to pageable memory"), s.usable()); err != nil {
		return err
	}
	if s.ds == nil || !s.ds.foreign {
		s.hold(step{gate: s.record(false)})
	}
	start := unsafe.Pointer(unsafe.SliceData(dst))
	return s.runOrHold(func() error { return s.issueCopy(driver.Ptr(start), src, uint64(len(dst)), start) })
}

func (s *Stream) copyFailed(dst, src driver.Ptr, bytes uint64, err error) error {
	return s.dev.explain(err, "copying %d bytes from %#x to %#x", bytes, src, dst)
}

// copyPieces splits a copy where a registered range begins or ends, since the
// driver judges each side by its first byte.
func (s *Stream) copyPieces(dst, src driver.Ptr, bytes uint64) error {
	for bytes > 0 {
		n := s.dev.rt.registry.uniformBytes(dst, src, bytes)
		if err := s.dev.ctx.Copy(dst, src, n, s.ds.handle); err != nil {
			return err
		}
		dst, src, bytes = dst+driver.Ptr(n), src+driver.Ptr(n), bytes-n
	}
	return nil
}

// Fill stores count elements of width 1, 2 or 4 bytes. It does not block.
func (s *Stream) Fill(dst driver.Ptr, value uint32, width int, count uint64) error {
	describe := func(err error) error {
		return s.dev.explain(err, "filling %d elements of %d bytes at %#x", count, width, dst)
	}
	switch {
	case width != 1 && width != 2 && width != 4:
		return describe(driver.ErrInvalidValue.Errorf("the width must be 1, 2 or 4"))
	case count > 0 && (dst == 0 || dst%driver.Ptr(width) != 0):
		return describe(driver.ErrInvalidValue.Errorf("the address is null or misaligned"))
	}
	return s.submit(func() error {
		if count == 0 {
			return nil
		}
		return s.issue("fill", func() error { return s.dev.ctx.Fill(dst, value, width, count, s.ds.handle) }, describe)
	})
}
