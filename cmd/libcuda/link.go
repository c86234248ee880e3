package main

// #include <stdlib.h>
import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// link is a CUlinkState. The emulator runs PTX as it is, so it links one input,
// and the output is that input.
type link struct {
	options jitOptions // the caller keeps them valid while the link lives
	image   unsafe.Pointer
	size    uint64
}

var links table[uintptr, *link]

func onLink(handle uintptr, body func(*context, *link) error) result {
	return inCurrent(func(c *context) error {
		l, ok := links.get(handle)
		if !ok {
			return driver.ErrInvalidHandle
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

func (l *link) add(c *context, image []byte) error {
	if l.image != nil {
		return driver.ErrNotSupported.Errorf("the emulator links only one input")
	}
	m, err := c.load(image, l.options)
	if err != nil {
		return err
	}
	l.image, l.size = unsafe.Pointer(C.CString(string(image))), uint64(len(image))+1
	return c.UnloadModule(m)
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
func goLinkComplete(handle uintptr, image *unsafe.Pointer, size *uint64) result {
	return onLink(handle, func(_ *context, l *link) error {
		if l.image == nil {
			return driver.ErrInvalidValue.Errorf("the link has no input")
		}
		storeIfWanted(size, l.size)
		return store(image, l.image)
	})
}

//export goLinkDestroy
func goLinkDestroy(handle uintptr) result {
	return call(func(*thread) error {
		l, ok := links.take(handle)
		if !ok {
			return driver.ErrInvalidHandle
		}
		C.free(l.image)
		return nil
	})
}
