package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// file is a JSON array followed by blanks. Tracks reserve blank stretches inside the
// array, by moving its closing bracket on, and fill them without meeting each other.
type file struct {
	stopped atomic.Bool
	shards  [64]shard

	mu      sync.Mutex
	os      *os.File
	size    int
	bracket int // where the closing bracket is
	// window maps the file from windowAt to its end. Earlier windows stay mapped,
	// as a quiet track may still have a stretch in one.
	window   []byte
	windowAt int

	// written is the length on disk, which runs ahead of size. Its lock is taken after mu.
	writing sync.Mutex
	written int
}

// shard has the stretch of the tracks whose number selects it.
type shard struct {
	mu sync.Mutex
	cursor
	_ cpu.CacheLinePad
}

const (
	header = `[{"ph":"M","name":"process_name","pid":1,"tid":0,"args":{"name":"cuasync"}}]`

	stretchBytes = 8 << 10
	// The file doubles, within these bounds, when it runs out of blanks.
	minGrowth, maxGrowth = 64 << 10, 2 << 20
)

func create(path string) *file {
	f := &file{size: len(header), written: len(header), bracket: len(header) - 1}
	var err error
	if f.os, err = replace(path); err == nil {
		_, err = f.os.WriteString(header)
	}
	if err != nil {
		f.giveUp(err)
	}
	return f
}

// replace makes a new file in place of an old one, which another process may have mapped.
func replace(path string) (*os.File, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		_ = os.Remove(path) // In a read-only folder the old file is emptied instead.
	}
	return os.Create(path)
}

func (f *file) write(e *event, details []Detail) {
	s := &f.shards[e.track%Track(len(f.shards))]
	s.mu.Lock()
	defer f.endWrite(s, debug.SetPanicOnFault(true))
	if f.stopped.Load() {
		return
	}
	if need := e.maxBytes(details); len(s.space)-s.at < need {
		space, err := f.reserve(max(need, stretchBytes))
		if err != nil {
			f.giveUp(err)
			return
		}
		s.cursor = cursor{space: space}
	}
	s.write(e, details)
}

// endWrite absorbs the fault of a store to a file that someone has shortened.
func (f *file) endWrite(s *shard, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	s.mu.Unlock()
	switch p := recover().(type) {
	case nil:
	case interface {
		runtime.Error
		Addr() uintptr
	}:
		f.giveUp(errors.New("the file was shortened, or its disk is full"))
	default:
		panic(p)
	}
}

// reserve returns at least the given number of blanks inside the array.
func (f *file) reserve(bytes int) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if room := bytes + 2*len(step{}); f.bracket+room > f.size {
		if err := f.grow(room); err != nil {
			return nil, err
		}
	}
	c := cursor{space: f.window[f.bracket-f.windowAt:]}
	for c.at < bytes {
		c.store(moveBracket, len(step{})-1)
	}
	f.bracket += c.at
	return c.space[:c.at], nil
}

var moveBracket = stepOf("               ]")

var blanks = sync.OnceValue(func() []byte { return bytes.Repeat([]byte(" "), maxGrowth) })

// extend writes blanks until the file has some length. Merely lengthening it would add zeros.
func (f *file) extend(length int) (int, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	for f.written < length && !f.stopped.Load() {
		n, err := f.os.WriteAt(blanks()[:min(max(f.written, minGrowth), maxGrowth)], int64(f.written))
		if f.written += n; err != nil {
			return f.written, err
		}
	}
	return f.written, nil
}

// grow maps more blanks, and has the next ones written meanwhile so that no event waits for that.
func (f *file) grow(atLeast int) (err error) {
	target := f.size + atLeast
	if f.size, err = f.extend(target); err != nil || f.size < target {
		return cmp.Or(err, os.ErrClosed)
	}
	go func(length int) { _, _ = f.extend(length) }(f.size + 1) // The next call meets the same error.
	at := f.bracket &^ (os.Getpagesize() - 1)
	window, err := unix.Mmap(int(f.os.Fd()), int64(at), f.size-at, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("mapping %s: %w", f.os.Name(), err)
	}
	prefault(window)
	_ = unix.Madvise(f.window, unix.MADV_DONTNEED) // Its pages need not count as the program's memory.
	f.window, f.windowAt = window, at
	return nil
}

func (f *file) close() {
	if f.stopped.Swap(true) {
		return
	}
	for i := range f.shards {
		f.shards[i].mu.Lock() // Waits for the event being written.
		defer f.shards[i].mu.Unlock()
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	_ = f.os.Truncate(int64(f.bracket + 1)) // The file is valid either way.
}

// giveUp ends the trace but not the program, whose results matter more.
func (f *file) giveUp(err error) {
	if !f.stopped.Swap(true) {
		fmt.Fprintf(os.Stderr, "cuasync: CUASYNC_TRACE: %v; tracing stops\n", err)
	}
}
