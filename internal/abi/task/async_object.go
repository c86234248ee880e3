package task

// #include "async.h"
import "C"

import (
	"fmt"
	"io"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/trace"
)

// Handle is what C has in place of an AsyncToken, AsyncValue or AsyncGroup pointer.
type Handle uint64

// object is Go's view of struct object in async.h, which explains the word.
type object struct {
	word    atomic.Uint64
	waiters future.Cell[continuation]
	// These are the payload of a group's later slots.
	count atomic.Uint64
	size  uint64
}

var _ [C.sizeof_struct_object]byte = [unsafe.Sizeof(object{})]byte{}

// object needs a handle that C has checked.
func (h Handle) object() *object {
	index := h & C.INDEX_MASK
	chunk := (*[C.CHUNK_OBJECTS]object)(unsafe.Pointer(C.object_chunks[index/C.CHUNK_OBJECTS]))
	return &chunk[index%C.CHUNK_OBJECTS]
}

func (o *object) failed() bool { return o.word.Load()&C.OBJECT_FAILED != 0 }

// reportedObjects bounds the lines of a report.
const reportedObjects = 50

// reportObjects lists the objects that are pending or, for leaks, still referenced.
func reportObjects(w io.Writer, leaks bool) {
	found := 0
	for index := range Handle(atomic.LoadUint64((*uint64)(&C.object_count))) {
		word := index.object().word.Load()
		if word&C.REF_MASK == 0 || !leaks && word&C.OBJECT_DONE != 0 {
			continue
		}
		if found++; found <= reportedObjects {
			fmt.Fprintf(w, "  %s\n", (Handle(word&^C.INDEX_MASK) | index).describe(word))
		}
	}
	if found > reportedObjects {
		fmt.Fprintf(w, "  and %d more tokens, values and groups\n", found-reportedObjects)
	}
	if blocked := awaitingWorkers.Load(); blocked > 0 && !leaks {
		fmt.Fprintf(w, "  tasks blocked in an await: %d\n", blocked)
	}
}

func (h Handle) describe(word uint64) string {
	state := "pending"
	switch {
	case word&C.OBJECT_DONE != 0 && word&C.OBJECT_FAILED != 0:
		state = "failed"
	case word&C.OBJECT_DONE != 0:
		state = "ready"
	case word&C.OBJECT_WATCHED != 0 && !trace.On(): // which watches everything
		state = "pending and awaited"
	case word&C.OBJECT_MEMBER != 0:
		state = "pending in a group"
	}
	kind := "value"
	switch word & C.KIND_MASK {
	case C.KIND_TOKEN:
		kind = "token"
	case C.KIND_GROUP:
		kind = "group"
		added, pending := (h + C.GROUP_ADDED).object(), (h + C.GROUP_PENDING).object()
		state += fmt.Sprintf(", size %d, added %d, finished %d", added.size, added.count.Load()&C.INDEX_MASK, added.size-pending.count.Load())
	}
	return fmt.Sprintf("%s %#x: %s, references %d", kind, uint64(h), state, word&C.REF_MASK/C.ONE_REF)
}
