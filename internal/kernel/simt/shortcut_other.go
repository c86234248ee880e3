//go:build !amd64

package simt

import "github.com/cuasync/cuasync/internal/kernel/ir"

// shortcut is empty where there is no vector code.
type shortcut struct{}

type recipe struct{}

func recipeFor(ir.Kind) recipe { return recipe{} }

func (*shortcut) Exists() bool { return false }
func (*warp) runShortcuts()    {}

func (*instruction) finishShortcut(int32)            {}
func (*decoder) accelerate(recipe, *ir.Op)           {}
func (*decoder) accelerateArgument(*transfer)        {}
func (*decoder) accelerateTransfer(*transfer)        {}
func (*decoder) accelerateCount(*update)             {}
func (*decoder) accelerateShuffle(*collective, int)  {}
func (*decoder) accelerateSpecial(string, int, slot) {}
