// Command libcuasync is libcuasync.so, when built with -buildmode=c-shared.
package main

import _ "github.com/cuasync/cuasync/internal/abi"

func main() {}
