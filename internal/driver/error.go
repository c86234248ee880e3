package driver

import (
	"errors"
	"fmt"
)

// Code is a CUresult. Codes have names even where no driver is installed.
type Code int32

func (c Code) Error() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return fmt.Sprintf("CUDA error %d", int32(c))
}

// Sticky reports whether the code leaves its context unusable.
func (c Code) Sticky() bool {
	switch c {
	case ErrContained, ErrIllegalAddress, ErrLaunchTimeout, ErrAssert, ErrHardwareStackError,
		ErrIllegalInstruction, ErrMisalignedAddress, ErrInvalidAddressSpace, ErrInvalidPC,
		ErrLaunchFailed, ErrTensorMemoryLeak, ErrMPSClientTerminated, ErrExternalDevice:
		return true
	default:
		return false
	}
}

// Errorf returns an error that explains the code and matches it under errors.Is.
func (c Code) Errorf(format string, args ...any) error {
	return fmt.Errorf("%w (%w)", fmt.Errorf(format, args...), c)
}

// CodeOf returns the code that err carries: Success for nil, and ErrUnknown for
// an error without one.
func CodeOf(err error) Code {
	if err == nil {
		return Success
	}
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	return ErrUnknown
}
