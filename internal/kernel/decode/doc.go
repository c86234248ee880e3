// Package decode turns the functions of a parsed module into the steps that package simt runs.
//
// It does what all instructions have in common. It gives registers and variables their places,
// resolves operands and guards, moves what is the same in every block to a prologue, and orders the code
// so that diverged lanes meet again. What each instruction means is left to package isa and to
// the [Families] below that, which work through a [Decoder].
package decode
