package object

// #include "internal.h"
import "C"

import (
	"fmt"
	"io"
)

// reportedObjects bounds the lines of a report.
const reportedObjects = 50

// Report lists the objects that are pending or, for leaks, still referenced.
func Report(w io.Writer, leaks bool) {
	found := 0
	for index := range slotCount() {
		word := slotAt(index).word.Load()
		if word&C.REF_MASK == 0 || !leaks && word&C.OBJECT_DONE != 0 {
			continue
		}
		if found++; found <= reportedObjects {
			fmt.Fprintf(w, "  %s\n", Handle(word&^C.INDEX_MASK|index).describe(word))
		}
	}
	if found > reportedObjects {
		fmt.Fprintf(w, "  and %d more tokens, values and groups\n", found-reportedObjects)
	}
}

func (h Handle) describe(word uint64) string {
	state := "pending"
	switch {
	case word&C.OBJECT_DONE != 0 && word&C.OBJECT_FAILED != 0:
		state = "failed"
	case word&C.OBJECT_DONE != 0:
		state = "ready"
	case word&(C.OBJECT_AWAITED|C.OBJECT_WATCHED) != 0:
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
		added, pending := slotAt(h.Slot()+C.GROUP_ADDED), slotAt(h.Slot()+C.GROUP_PENDING)
		state += fmt.Sprintf(", size %d, added %d, finished %d", added.size, added.count.Load()&C.INDEX_MASK, added.size-pending.count.Load())
	}
	return fmt.Sprintf("%s %#x: %s, references %d", kind, uint64(h), state, word&C.REF_MASK/C.ONE_REF)
}
