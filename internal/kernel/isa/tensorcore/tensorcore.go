// Package tensorcore gives their meaning to wmma, mma and wgmma, and to the instructions that move
// their matrices. It takes the operands from registers and memory; package matrix does the arithmetic.
package tensorcore

import "github.com/cuasync/cuasync/internal/kernel/decode"

// Families holds the package's instructions. Each file adds its own.
var Families = decode.Families{}
