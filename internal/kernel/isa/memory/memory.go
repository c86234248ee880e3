// Package memory gives their meaning to loads, stores, atomics and fences, and to the instructions
// that convert and test addresses. Package access checks the addresses.
package memory

import "github.com/cuasync/cuasync/internal/kernel/decode"

// Families holds the package's instructions. Each file adds its own.
var Families = decode.Families{}
