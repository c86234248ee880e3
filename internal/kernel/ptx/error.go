package ptx

import "fmt"

// Error is a fault in PTX text.
type Error struct {
	Pos     Pos
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("PTX line %d, column %d: %s", e.Pos.Line, e.Pos.Column, e.Message)
}

// Errorf returns an [*Error] at p.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Message: fmt.Sprintf(format, args...)}
}
