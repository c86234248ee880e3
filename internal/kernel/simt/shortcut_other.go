//go:build !amd64

package simt

// shortcut is empty where there is no vector code.
type shortcut struct{}

func (*shortcut) exists() bool { return false }
func (*warp) runShortcuts()    {}

func (*instruction) finishShortcut(int32)            {}
func (*decoder) accelerate(string, ...reg)           {}
func (*decoder) accelerateArithmetic()               {}
func (*decoder) accelerateArgument(*transfer)        {}
func (*decoder) accelerateTransfer(*transfer)        {}
func (*decoder) accelerateCount(*update)             {}
func (*decoder) accelerateShuffle(*collective, int)  {}
func (*decoder) accelerateSpecial(string, int, slot) {}
