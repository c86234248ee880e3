package code

// #include <stdlib.h>
import "C"

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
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

var links core.Table[uintptr, *link]

func onLink(handle uintptr, body func(*core.Context, *link) error) result {
	return core.Use(&links, "link", handle, func(t *core.Thread, l *link) error {
		c, err := t.Current()
		if err != nil {
			return err
		}
		return body(c, l)
	})
}

//export goLinkCreate_v2
func goLinkCreate_v2(count uint32, keys *int32, values, handle *uintptr) result {
	return core.InCurrent(func(*core.Context) error {
		return core.Create(handle, func() (uintptr, error) {
			h := core.NewHandle()
			links.Set(h, &link{options: newJITOptions(count, keys, values)})
			return h, nil
		})
	})
}

// add parses an input at once, so that a fault in it is reported by the call that gave it.
func (l *link) add(c *core.Context, image []byte) error {
	_, err := ptx.Load(image, c.Architecture())
	if err == nil {
		l.inputs = append(l.inputs, slices.Clone(image))
	}
	return l.options.report(err)
}

//export goLinkAddData_v2
func goLinkAddData_v2(handle uintptr, inputType int32, data *byte, size uint64, name *byte, count uint32, keys, values unsafe.Pointer) result {
	return onLink(handle, func(c *core.Context, l *link) error {
		if data == nil {
			return driver.ErrInvalidValue
		}
		return l.add(c, unsafe.Slice(data, size))
	})
}

//export goLinkAddFile_v2
func goLinkAddFile_v2(handle uintptr, inputType int32, path *byte, count uint32, keys, values unsafe.Pointer) result {
	return onLink(handle, func(c *core.Context, l *link) error {
		image, err := readImage(path)
		if err != nil {
			return err
		}
		return l.add(c, image)
	})
}

//export goLinkComplete
func goLinkComplete(handle uintptr, image *uintptr, size *uint64) result {
	return onLink(handle, func(c *core.Context, l *link) error {
		if len(l.inputs) == 0 {
			return driver.ErrInvalidValue.Errorf("the link has no input")
		}
		combined := ptx.Combine(l.inputs)
		m, err := load(c, combined, l.options) // to find undefined and clashing names now
		if err != nil {
			return err
		}
		output := C.CBytes(combined)
		l.outputs = append(l.outputs, output)
		core.StoreIfWanted(size, uint64(len(combined)))
		return cmp.Or(c.UnloadModule(m), core.Store(image, uintptr(output)))
	})
}

//export goLinkDestroy
func goLinkDestroy(handle uintptr) result {
	return core.Use(&links, "link", handle, func(_ *core.Thread, l *link) error {
		links.Take(handle)
		for _, output := range l.outputs {
			C.free(output)
		}
		return nil
	})
}
