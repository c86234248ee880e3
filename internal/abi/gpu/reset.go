package gpu

// #include "gpu.h"
import "C"

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
)

var (
	resetting  sync.Mutex
	resetHooks process.Hooks[func(*device.Device)]
	// cured has each *health.Fault that a reset has dealt with. A token may deliver one late.
	cured sync.Map
)

func isCured(err error) bool {
	_, found := cured.Load(faultIn(err))
	return found
}

// OnReset has f called with each faulted device, before that is closed.
func OnReset(f func(*device.Device)) { resetHooks.Add(f) }

// goReset replaces each faulted device, and leaves the others their memory.
//
//export goReset
func goReset() C.bool {
	defer process.Guard()
	resetting.Lock()
	defer resetting.Unlock()
	abandonCaptures()
	rt := gpus()
	rt.Drain()
	for _, d := range rt.Devices() {
		if err := d.Failure(); err != nil && firstTelling(err) {
			process.Fail(err)
		}
		d.Health().ForgetKept()
	}
	failure := rt.Reset(func(d *device.Device) {
		if fault := faultIn(d.Err()); fault != nil {
			cured.Store(fault, nil)
		}
		for _, f := range resetHooks.All() {
			f(d)
		}
	})
	for i := range slots {
		slots[i].forgetFailed()
	}
	hostStreams.Lock()
	forgetHostStreams(func(s *hostStream) bool { return s.Failed() })
	hostStreams.Unlock()
	if failure = cmp.Or(failure, reloadModules(rt)); failure != nil {
		firstTelling(failure)
		process.Say(failure.Error())
		process.Keep(failure)
		return false
	}
	told.Clear() // The same fault may happen again.
	return true
}

// forgetFailed makes the handles of failed streams stand for new ones.
func (s *slot) forgetFailed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.others, func(_ gpuHandle, e *entry) bool { return e.Failed() && e.Close() == nil })
	if e := s.resident; e != nil && e.Failed() && e.Close() == nil {
		s.resident = nil
		atomic.StoreUint64(s.word(), 0)
	}
}

// reloadModules puts new modules and kernels behind the handles of those that were lost.
func reloadModules(rt *device.Runtime) error {
	modulesMu.Lock()
	defer modulesMu.Unlock()
	for _, m := range modules {
		if m.device.Err() == nil {
			continue
		}
		d, err := rt.Device(m.device.Ordinal())
		var fresh *module.Module
		if err == nil {
			fresh, err = d.Modules().Reload(m.Module)
		}
		if err != nil {
			return err
		}
		_ = m.Close() // It has no error to give.
		m.Module, m.device = fresh, d
		for name, function := range m.functions {
			if k, err := fresh.Kernel(name); err == nil {
				kernels.Store(function, k)
			} else { // The fault had kept its lookup from failing.
				kernels.Delete(function)
				delete(m.functions, name)
			}
		}
	}
	return nil
}

// standIns has a func that frees each driver.Ptr that standIn returned.
var standIns sync.Map

// standIn returns host memory in place of managed memory that could not be allocated.
// Lowered code never checks the address, and a host that goes on would crash on null.
func standIn(bytes uint64) driver.Ptr {
	memory, err := unix.MmapPtr(-1, 0, nil, uintptr(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return 0
	}
	standIns.Store(driver.Ptr(memory), func() { _ = unix.MunmapPtr(memory, uintptr(bytes)) })
	return driver.Ptr(memory)
}

func freeStandIn(address driver.Ptr) bool {
	free, ok := standIns.LoadAndDelete(address)
	if ok {
		free.(func())()
	}
	return ok
}
