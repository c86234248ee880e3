package main

// #include <stdlib.h>
import "C"

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// link is a CUlinkState. Its output is its inputs, packed by [ptx.Combine]; loading
// that links them. As with NVIDIA's driver, one thread uses a link at a time.
type link struct {
	options jitOptions // the caller keeps them valid while the link lives
	inputs  [][]byte
	outputs []unsafe.Pointer // C memory, which lives as long as the link
}

var links table[uintptr, *link]

func onLink(handle uintptr, body func(*context, *link) error) result {
	return use(&links, "link", handle, func(t *thread, l *link) error {
		c, err := t.current()
		if err != nil {
			return err
		}
		return body(c, l)
	})
}

//export goLinkCreate_v2
func goLinkCreate_v2(count uint32, keys *int32, values, handle *uintptr) result {
	return inCurrent(func(*context) error {
		return create(handle, func() (uintptr, error) {
			h := newHandle()
			links.set(h, &link{options: newJITOptions(count, keys, values)})
			return h, nil
		})
	})
}

// add parses an input at once, so that a fault in it is reported by the call that gave it.
func (l *link) add(c *context, image []byte) error {
	_, err := ptx.Load(image, c.Architecture())
	if err == nil {
		l.inputs = append(l.inputs, slices.Clone(image))
	}
	return l.options.report(err)
}

//export goLinkAddData_v2
func goLinkAddData_v2(handle uintptr, inputType int32, data *byte, size uint64, name *byte, count uint32, keys, values unsafe.Pointer) result {
	return onLink(handle, func(c *context, l *link) error {
		if data == nil {
			return driver.ErrInvalidValue
		}
		return l.add(c, unsafe.Slice(data, size))
	})
}

//export goLinkAddFile_v2
func goLinkAddFile_v2(handle uintptr, inputType int32, path *byte, count uint32, keys, values unsafe.Pointer) result {
	return onLink(handle, func(c *context, l *link) error {
		image, err := readImage(path)
		if err != nil {
			return err
		}
		return l.add(c, image)
	})
}

//export goLinkComplete
func goLinkComplete(handle uintptr, image *uintptr, size *uint64) result {
	return onLink(handle, func(c *context, l *link) error {
		if len(l.inputs) == 0 {
			return driver.ErrInvalidValue.Errorf("the link has no input")
		}
		combined := ptx.Combine(l.inputs)
		m, err := c.load(combined, l.options) // to find undefined and clashing names now
		if err != nil {
			return err
		}
		output := C.CBytes(combined)
		l.outputs = append(l.outputs, output)
		storeIfWanted(size, uint64(len(combined)))
		return cmp.Or(c.UnloadModule(m), store(image, uintptr(output)))
	})
}

//export goLinkDestroy
func goLinkDestroy(handle uintptr) result {
	return use(&links, "link", handle, func(_ *thread, l *link) error {
		links.take(handle)
		for _, output := range l.outputs {
			C.free(output)
		}
		return nil
	})
}
