package task

// #include "internal.h"
import "C"

import (
	"fmt"
	"math"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/abi/process"
)

const (
	guardSize = 64 << 10
	// parkedCost is more than a parked task takes in stack pages and page tables.
	parkedCost = 16 << 10
	// warmStacks is how many free stacks keep their pages.
	warmStacks = 512
	// A guard made with mprotect takes two of the process's 65,530 mappings. Beyond this
	// many, a stack has its guard only while it runs.
	mappedGuards = 8192
	// madvGuardInstall makes a guard that takes no mapping. Linux has it from 6.13.
	madvGuardInstall = 102
)

// stacks has the stacks that no worker keeps, and the jobs that are waiting for one.
var stacks stackPool

type stackPool struct {
	postponedCount atomic.Int64
	_              [128]byte

	mu        sync.Mutex
	warm      []*C.struct_stack
	cold      []stackMemory // their pages have been given back
	made      int
	postponed postponedJobs
	reserve   reserve
}

type stackMemory struct {
	lowest    uintptr
	lazyGuard C.size_t
}

// stackSize is a new thread's, which is what a task has with MLIR's runtime, and one page
// for our own frames.
var stackSize = sync.OnceValue(func() uintptr {
	page := uintptr(os.Getpagesize())
	return (uintptr(C.default_stack_size())+page-1)/page*page + page
})

// mostStacks is how many take half of the memory, or half of the address space that a limit
// leaves for the stacks, of which some exist already.
func mostStacks(existing int) int {
	var (
		machine unix.Sysinfo_t
		space   = unix.Rlimit{Cur: math.MaxUint64}
	)
	_, _ = unix.Sysinfo(&machine), unix.Getrlimit(unix.RLIMIT_AS, &space) // Both fail only on a bad address.
	most := machine.Totalram * uint64(machine.Unit) / parkedCost
	if space.Cur != unix.RLIM_INFINITY {
		left := space.Cur - min(space.Cur, process.AddressSpace())
		most = min(most, left/uint64(guardSize+stackSize())+uint64(existing))
	}
	return int(most / 2)
}

// mapStack makes one more stack, after n others.
func mapStack(n int) (stackMemory, error) {
	start, _, errno := unix.Syscall6(unix.SYS_MMAP, 0, guardSize+stackSize(), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE|unix.MAP_STACK, math.MaxUint, 0)
	if errno != 0 {
		return stackMemory{}, errno
	}
	_ = advise(start, guardSize+stackSize(), unix.MADV_NOHUGEPAGE) // It fails where there are none.
	m := stackMemory{lowest: start + guardSize}
	if advise(start, guardSize, madvGuardInstall) == nil {
		return m, nil
	}
	if n < mappedGuards {
		if _, _, errno = unix.Syscall(unix.SYS_MPROTECT, start, guardSize, unix.PROT_NONE); errno == 0 {
			return m, nil
		}
	}
	m.lazyGuard = guardSize
	return m, nil
}

func advise(start, size, advice uintptr) error {
	if _, _, errno := unix.Syscall(unix.SYS_MADVISE, start, size, advice); errno != 0 {
		return errno
	}
	return nil
}

func (m stackMemory) stack() *C.struct_stack {
	return C.stack_at(C.uintptr_t(m.lowest), C.size_t(stackSize()), m.lazyGuard)
}

// take returns a stack for a worker's next job. If there is none, it keeps the job and returns nil.
func (p *stackPool) take(t *thread) *C.struct_stack {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.takeOrdinary()
	if s == nil {
		s = p.takeReserve(t)
	}
	if s == nil {
		p.postponed.add(t.shared.next)
		p.postponedCount.Add(1)
		p.reserve.nextTry = latest
	}
	return s
}

func (p *stackPool) takeOrdinary() (s *C.struct_stack) {
	if last := len(p.warm) - 1; last >= 0 {
		s, p.warm = p.warm[last], p.warm[:last]
		return s
	}
	if last := len(p.cold) - 1; last >= 0 {
		s, p.cold = p.cold[last].stack(), p.cold[:last]
		return s
	}
	if p.made > 0 && (p.postponedCount.Load() > 0 || p.made >= mostStacks(p.made+p.reserve.made)) {
		return nil
	}
	m, err := mapStack(p.made)
	if err == nil {
		p.made++
		return m.stack()
	}
	if p.made == 0 {
		process.Fatal(fmt.Errorf("making a task's stack of %d KiB: %w", stackSize()>>10, err))
	}
	return nil
}

// takeBack takes all but some of a worker's idle stacks.
func (p *stackPool) takeBack(t *thread, keep C.uint32_t) {
	w := t.shared
	if w.idle_count <= keep {
		return
	}
	t.newStacks = 0
	p.mu.Lock()
	for ; w.idle_count > keep; w.idle_count-- {
		s := w.idle
		switch w.idle = s.next; {
		case bool(s.in_reserve):
			p.reserve.giveBack(s)
		case len(p.warm) < warmStacks:
			p.warm = append(p.warm, s)
		default:
			m := stackMemory{uintptr(s.lowest), s.lazy_guard}
			_ = advise(m.lowest, stackSize(), unix.MADV_DONTNEED) // Locked pages stay, which does no harm.
			p.cold = append(p.cold, m)
		}
	}
	p.mu.Unlock()
	p.resumePostponed(t)
}

// resumePostponed queues a job that waits for a stack for each that is free. A worker gives
// back its stacks before it sleeps, so no job is forgotten.
func (p *stackPool) resumePostponed(t *thread) {
	if p.postponedCount.Load() == 0 {
		return
	}
	p.mu.Lock()
	n := min(int(p.postponedCount.Load()), len(p.warm)+len(p.cold))
	jobs := make([]C.struct_job, n)
	for i := range jobs {
		jobs[i] = p.postponed.take(oldest)
	}
	p.postponedCount.Add(int64(-n))
	p.mu.Unlock()
	if n > 0 {
		t.onReserve.Store(false)
		C.submit_all(t.shared, &jobs[0], C.int(n))
	}
}

// reverseFrom is the first count of new stacks at which a worker reverses its queue.
const reverseFrom = 64

//export goTakeStack
func goTakeStack(shared *C.struct_thread) *C.struct_stack {
	defer process.Guard()
	// Newest first suits tasks that wait for their children. If tasks keep parking, they may
	// be waiting for older ones, so try the other order. That bounds the stacks of a chain.
	t := threadFor(shared)
	if t.newStacks++; !t.onReserve.Load() && t.newStacks >= reverseFrom && bits.OnesCount(uint(t.newStacks)) == 1 {
		C.worker_reverse(shared)
	}
	return stacks.take(t)
}

//export goReturnStacks
func goReturnStacks(shared *C.struct_thread, keep C.uint32_t) {
	defer process.Guard()
	stacks.takeBack(threadFor(shared), keep)
}
