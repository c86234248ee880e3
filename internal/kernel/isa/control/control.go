// Package control gives their meaning to the instructions that change where a thread is: branches,
// calls and returns, the stack, and the system calls printf, assert, malloc and free.
package control

import "github.com/cuasync/cuasync/internal/kernel/decode"

// Families holds the package's instructions. Each file adds its own.
var Families = decode.Families{}
