package cuda_test

import (
	"errors"
	"testing"

	"github.com/cuasync/cuasync/cuda"
)

func TestAnUnknownLevelOfCheckingIsRefused(t *testing.T) {
	if _, err := cuda.OpenEmulator(cuda.EmulatorOptions{Checks: cuda.NoChecks + 1}); !errors.Is(err, cuda.ErrInvalidValue) {
		t.Errorf("got %v", err)
	}
}
