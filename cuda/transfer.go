package cuda

// Write and Read go through pinned memory from the pool, so they do not block as a
// pageable copy may. Large ones would pin too much, and are left to the driver,
// which stages them piece by piece.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver"
)

const largestStaged = 16 << 20

// CopyFrom queues a copy of src into b. They must have the same length and not
// overlap, and may be of any kind and on any device of the runtime.
//
// A copy between two pinned buffers blocks until the stream's earlier work is done, since
// NVIDIA's driver makes it on the calling thread. So do Write and Read of a pinned buffer,
// which copy through another pinned one.
func (b Buffer[T]) CopyFrom(s *Stream, src Buffer[T]) error {
	if src.length != b.length {
		return invalid("cannot copy %d elements into a buffer of %d", src.length, b.length)
	}
	return s.use(func() error {
		if b.length == 0 {
			return nil
		}
		if size := driver.Ptr(b.bytes()); b.address < src.address+size && src.address < b.address+size {
			return errOverlap
		}
		return s.inner.Copy(b.address, src.address, b.bytes(), nil)
	}, b.owner, src.owner)
}

// Write queues a copy of src, which must have the buffer's length. It takes what
// src holds now, so the caller may change it as soon as Write returns.
//
// Write waits for the stream's earlier work if src is larger than 16 MiB, or if b is
// pinned. It may also wait as [Alloc] does.
func (b Buffer[T]) Write(s *Stream, src []T) error {
	if len(src) != b.length {
		return invalid("cannot write %d elements to a buffer of %d", len(src), b.length)
	}
	if !s.device.enter() {
		return errDeviceClosed
	}
	defer s.device.leave()
	if b.bytes() > largestStaged && s.capture == nil {
		return s.use(func() error { return s.inner.Write(b.address, sliceBytes(src)) }, b.owner)
	}
	staging, err := AllocPinned[T](s, len(src))
	if err != nil {
		return err
	}
	defer staging.Free()
	copy(hostSlice[T](staging.address, staging.length), src)
	return b.CopyFrom(s, staging)
}

// Read queues a copy of the buffer to the host. The value is set to a new slice
// when the copy is done; any failure shows there too. The buffer may be freed as soon as
// Read returns.
//
// Read waits for the stream's earlier work if b is pinned, and may wait as [Alloc] does.
// Above 16 MiB, on a stream with no unfinished work, it copies before it returns.
func (b Buffer[T]) Read(s *Stream) *async.Value[[]T] {
	result := async.NewValue[[]T]()
	if s.capture != nil {
		result.Fail(notInGraph("read a buffer; copy it to a pinned one"))
		return result
	}
	var (
		values  []T
		staging Buffer[T]
		err     error
	)
	if b.bytes() > largestStaged {
		values = make([]T, b.length)
		err = s.use(func() error { return s.inner.Read(sliceBytes(values), b.address) }, b.owner)
	} else if staging, err = AllocPinned[T](s, b.length); err == nil {
		err = staging.CopyFrom(s, b)
	}
	deliver := func(err error) {
		if err == nil && values == nil {
			values = slices.Clone(hostSlice[T](staging.address, staging.length))
		}
		if err = cmp.Or(err, staging.Free()); err != nil {
			result.Fail(err)
		} else {
			result.Set(values)
		}
	}
	if err == nil {
		err = s.device.addPendingUse(&pendingUse{event: s.inner.Record(), deliver: deliver})
	}
	if err != nil {
		deliver(err)
	}
	return result
}

// Fill queues setting every element to v. Unless v is a repeated pattern of 1, 2 or 4
// bytes, that takes a [Buffer.Write] and several copies, and may block as those do.
func (b Buffer[T]) Fill(s *Stream, v T) error {
	pattern := bytesOf(&v)
	for _, width := range []int{4, 2, 1} {
		if len(pattern)%width != 0 || int(b.address)%width != 0 || !bytes.Equal(pattern[width:], pattern[:len(pattern)-width]) {
			continue
		}
		var word [4]byte
		copy(word[:], pattern[:width])
		return s.use(func() error {
			if b.length == 0 {
				return nil
			}
			return s.inner.Fill(b.address, binary.LittleEndian.Uint32(word[:]), width, b.bytes()/uint64(width))
		}, b.owner)
	}
	return b.fillByDoubling(s, v)
}

// fillByDoubling fills with a pattern that is wider than the driver's fills.
func (b Buffer[T]) fillByDoubling(s *Stream, v T) error {
	const seedBytes = 64 << 10 // what comes from the host, to save the smallest copies
	done := min(b.length, max(1, seedBytes/sizeOf[T]()))
	err := b.Slice(0, done).Write(s, slices.Repeat([]T{v}, done))
	for ; err == nil && done < b.length; done *= 2 {
		n := min(done, b.length-done)
		err = b.Slice(done, done+n).CopyFrom(s, b.Slice(0, n))
	}
	return err
}
