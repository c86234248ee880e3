// Package settings reads the CUASYNC_ environment variables. An unset or empty
// variable gives the default; a bad value is an error that names the choices.
package settings

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Choice returns the variable's value, which must be one of choices. The first
// choice is the default.
func Choice(name string, choices ...string) (string, error) {
	value := os.Getenv(name)
	if value == "" {
		return choices[0], nil
	}
	if !slices.Contains(choices, value) {
		return choices[0], fmt.Errorf("%s is %q; use one of %s", name, value, strings.Join(choices, ", "))
	}
	return value, nil
}

// Number returns the variable's value, which must lie between low and high
// inclusive.
func Number(name string, fallback, low, high uint64) (uint64, error) {
	value := os.Getenv(name)
	if value == "" {
		return fallback, nil
	}
	n, err := strconv.ParseUint(value, 10, 64)
	if err != nil || n < low || n > high {
		return fallback, fmt.Errorf("%s is %q; use a whole number from %d to %d", name, value, low, high)
	}
	return n, nil
}

// MaxWorkers is the largest pool.
const MaxWorkers = 1024

// Workers returns CUASYNC_WORKERS, or else one for each core.
func Workers(cores int) (int, error) {
	n, err := Number("CUASYNC_WORKERS", uint64(min(cores, MaxWorkers)), 1, MaxWorkers)
	return int(n), err
}
