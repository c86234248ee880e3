//go:build !cgo || !linux

package nvrtc

import "fmt"

// Compile returns [ErrNoCompiler].
func Compile(*Input) (*Output, error) {
	return nil, fmt.Errorf("%w: opening it needs Linux and a build with cgo", ErrNoCompiler)
}
