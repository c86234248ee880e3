// Package e2e holds the tests that use cuasync as its users do: MLIR programs
// under MLIR's tools and under the command, the installed package, and the code
// in the manual.
package e2e
