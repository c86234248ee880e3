package cuda

import "sync/atomic"

// resource is an allocation or a module. Package device keeps those alive for work
// that is already queued. This type counts the holders that can queue more: the
// program, and each graph that names the resource. Free or Close retires it, which
// ends the program's hold; no call may name it after that.
type resource struct {
	device  *Device
	retired atomic.Bool
	holders atomic.Int32
	release func() error // run by the last holder
	class   class

	// self lets a launch keep the resource without keeping the pointer in its Arg.
	// That pointer may also be to a caller's struct, which would then escape.
	self *resource
}

type class uint8

const (
	deviceMemory class = iota
	hostMemory         // pinned or managed: the host and every device reach it
	moduleCode
)

func newResource(d *Device, c class, release func() error) *resource {
	r := &resource{device: d, class: c, release: release}
	r.self = r
	r.holders.Store(1)
	return r
}

// gone is the error for naming a retired resource.
func (r *resource) gone() error {
	if r.class == moduleCode {
		return closedError("module")
	}
	return ErrFreed
}

// enter checks that a call may name the resource, and keeps its device open until leave.
func (r *resource) enter() error {
	if r.retired.Load() {
		return r.gone()
	}
	if !r.device.enter() {
		return errDeviceClosed
	}
	return nil
}

func (r *resource) leave() { r.device.leave() }

// hold adds a holder, unless the last has left.
func (r *resource) hold() error {
	for {
		n := r.holders.Load()
		if n == 0 {
			return r.gone()
		}
		if r.holders.CompareAndSwap(n, n+1) {
			return nil
		}
	}
}

func (r *resource) drop() error {
	if r.holders.Add(-1) > 0 {
		return nil
	}
	return r.device.release(r.release)
}

// retire ends the program's hold, and reports whether it still had one.
func (r *resource) retire() (bool, error) {
	if r.retired.Swap(true) {
		return false, nil
	}
	return true, r.drop()
}

// use checks that the stream's next operation may name the resources, and runs it.
// A nil resource is an empty buffer's.
func (s *Stream) use(operation func() error, resources ...*resource) error {
	for _, r := range resources {
		if r != nil && r.retired.Load() {
			return r.gone()
		}
	}
	return s.run(operation, resources)
}

// run is use for resources that are known to be held. It makes a capture hold them
// too, and keeps their devices open until the operation is done.
func (s *Stream) run(operation func() error, resources []*resource) error {
	var otherDevices []*Device
	for _, r := range resources {
		if r == nil {
			continue
		}
		if d := r.device; d != s.device {
			if d.inner.Runtime() != s.device.inner.Runtime() {
				return invalid("the buffer or module belongs to another runtime than the stream")
			}
			if err := d.Err(); err != nil {
				return err
			}
			otherDevices = append(otherDevices, d)
		}
		if s.capture != nil {
			if err := s.capture.hold(r); err != nil {
				return err
			}
		}
	}
	if err := operation(); err != nil || s.capture != nil {
		return err
	}
	for _, d := range otherDevices {
		if err := d.addPendingUse(&pendingUse{event: s.inner.Record()}); err != nil {
			return err
		}
	}
	return nil
}
