package emu

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

//go:embed testdata/kernels.ptx
var kernels []byte

// machine is a context with the test kernels loaded. Its methods end the test
// on an error.
type machine struct {
	testing.TB
	*Context
	module           driver.Module
	output, warnings *testenv.Output
}

func newMachine(tb testing.TB, options Options) *machine {
	tb.Helper()
	m := &machine{TB: tb, output: new(testenv.Output), warnings: new(testenv.Output)}
	options.Output, options.Warnings = m.output, m.warnings
	d, err := Open(options)
	m.ok(err)
	return m.open(d, 0)
}

// open returns a machine for a device of d, which shares m's output.
func (m machine) open(d *Driver, ordinal int) *machine {
	c, err := d.Open(ordinal)
	m.ok(err)
	m.Context = c.(*Context)
	m.Cleanup(func() { m.ok(c.Close()) })
	m.module, err = m.LoadModule(kernels, -1)
	m.ok(err)
	return &m
}

func (m *machine) ok(err error) {
	if err != nil {
		m.Helper()
		m.Fatal(err)
	}
}

// fails requires an error with a code, whose message has all the phrases.
func (m *machine) fails(err error, code driver.Code, phrases ...string) {
	m.Helper()
	if !errors.Is(err, code) {
		m.Fatalf("got %v, want %v", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			m.Errorf("%q is missing from: %v", phrase, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *machine) newStream() driver.Stream { return must(m.CreateStream()) }

// zeros returns words that have been cleared.
func (m *machine) zeros(kind driver.MemoryKind, words uint64) driver.Ptr {
	p := must(m.Alloc(kind, 4*words))
	m.ok(m.Fill(p, 0, 4, words, 0))
	m.ok(m.SynchronizeStream(0))
	return p
}

// config describes one block of a kernel, whose pointers come before its numbers.
func (m *machine) config(name string, threads uint32, pointers []driver.Ptr, numbers ...uint32) *driver.Launch {
	l := &driver.Launch{Function: must(m.Function(m.module, name)), Grid: line(1), Block: line(threads)}
	for _, p := range pointers {
		l.Packed = binary.LittleEndian.AppendUint64(l.Packed, uint64(p))
	}
	for _, n := range numbers {
		l.Packed = binary.LittleEndian.AppendUint32(l.Packed, n)
	}
	return l
}

func line(n uint32) driver.Dim { return driver.Dim{X: n, Y: 1, Z: 1} }

func (m *machine) store(s driver.Stream, p driver.Ptr, words, value, step uint32) {
	m.ok(m.Launch(m.config("store", words, []driver.Ptr{p}, value, step), s))
}

func (m *machine) add(s driver.Stream, dst, src driver.Ptr, words, n uint32) {
	m.ok(m.Launch(m.config("add", words, []driver.Ptr{dst, src}, n), s))
}

func (m *machine) meet(s driver.Stream, flag driver.Ptr, n, target uint32) {
	m.ok(m.Launch(m.config("meet", 1, []driver.Ptr{flag}, n, target), s))
}

// hold stops a stream until release is called.
func (m *machine) hold(s driver.Stream) (release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	m.Cleanup(release)
	m.ok(m.CallHost(s, false, func(error) { <-released }))
	return release
}

func (m *machine) record(s driver.Stream) driver.Event {
	e := must(m.CreateEvent(false))
	m.ok(m.RecordEvent(e, s))
	return e
}

// after makes s wait for the work so far on other.
func (m *machine) after(s, other driver.Stream) {
	e := m.record(other)
	m.ok(m.WaitEvent(s, e))
	m.ok(m.DestroyEvent(e))
}

// word gives the host's view of memory.
func word(p driver.Ptr) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&hostmem.Bytes(uint64(p), 4)[0]))
}

// peek gives the device's view of memory, without waiting for any work.
func (m *machine) peek(p driver.Ptr) driver.Ptr {
	m.d.mu.Lock()
	defer m.d.mu.Unlock()
	if b, _ := m.d.heap.Lookup(uint64(p)); b != nil {
		return p + driver.Ptr(b.region.Shift)
	}
	return p
}

func (m *machine) expect(p driver.Ptr, want ...uint32) {
	m.Helper()
	for i, w := range want {
		if got := word(m.peek(p) + driver.Ptr(4*i)).Load(); got != w {
			m.Fatalf("word %d is %d, want %d", i, got, w)
		}
	}
}

// pageable returns a page of ordinary host memory.
func (m *machine) pageable() driver.Ptr {
	p := must(hostmem.Reserve(hostmem.PageBytes, unix.PROT_READ|unix.PROT_WRITE))
	m.Cleanup(func() { hostmem.Unmap(p, hostmem.PageBytes) })
	return driver.Ptr(p)
}

func moduleWith(text string) []byte {
	return []byte(".version 8.0\n.target sm_80\n.address_size 64\n" + text)
}
