// Package symbol names the functions that tasks run, for the trace.
//
// It reads the symbols and line tables of the process's own files, and of the objects
// that LLVM's JIT has announced to debuggers. Each address is looked up once.
package symbol

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// Function is what is known of one.
type Function struct {
	Name string
	// Source is FILE:LINE, or empty if the program has no line table.
	Source string
}

var (
	known sync.Map // the *Function at each uintptr

	// mu lets one lookup at a time use objects, which has each that has been read.
	mu      sync.Mutex
	objects = map[string]*object{}
)

// At describes the machine code that starts at an address.
func At(pc uintptr) *Function { return cached(pc, native) }

// Of describes a Go func value.
func Of[F any](f F) *Function { return cached(reflect.ValueOf(f).Pointer(), goFunction) }

// Forget is called before code is unloaded, as other code may get its addresses.
func Forget() {
	mu.Lock()
	defer mu.Unlock()
	known.Clear()
}

func cached(pc uintptr, find func(uintptr) Function) *Function {
	f, ok := known.Load(pc)
	if !ok {
		mu.Lock()
		defer mu.Unlock()
		if f, ok = known.Load(pc); !ok {
			f = new(find(pc))
			known.Store(pc, f)
		}
	}
	return f.(*Function)
}

func goFunction(pc uintptr) Function {
	f := runtime.FuncForPC(pc)
	if f == nil {
		return Function{Name: "task"}
	}
	file, line := f.FileLine(pc)
	return Function{filepath.Base(strings.TrimSuffix(f.Name(), "-fm")), Source(file, line)}
}

// Source spells a place in a source file, or nothing if it is not known.
func Source(file string, line int) string {
	if line <= 0 || file == "" || file == "<unknown>" {
		return ""
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func native(pc uintptr) Function {
	f, ok := Function{}, false
	all := mappings()
	for _, m := range all {
		if m.start <= uint64(pc) && uint64(pc) < m.end && m.path != "" {
			offset := uint64(pc) - m.start + m.offset
			if o := fileObject(m); o != nil {
				f, ok = o.describe(o.addressOf(offset))
			}
			if !ok { // The file is stripped. This name is the same in every run.
				return Function{Name: fmt.Sprintf("%s+%#x", filepath.Base(m.path), offset)}
			}
		}
	}
	if !ok {
		f, ok = inJIT(all, uint64(pc))
	}
	if !ok {
		return Function{Name: fmt.Sprintf("task %#x", pc)}
	}
	f.Name = strings.TrimSuffix(f.Name, ".resume") // LLVM's name for the body of a coroutine
	return f
}
