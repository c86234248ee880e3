package settings

import (
	"fmt"
	"testing"
)

func TestValuesDefaultsAndMessages(t *testing.T) {
	for value, want := range map[string][2]string{
		"":  {"a <nil>", "5 <nil>"},
		"b": {"b <nil>", `5 X is "b"; use a whole number from 1 to 9`},
		"9": {`a X is "9"; use one of a, b`, "9 <nil>"},
		"0": {`a X is "0"; use one of a, b`, `5 X is "0"; use a whole number from 1 to 9`},
	} {
		t.Setenv("X", value)
		choice, choiceErr := Choice("X", "a", "b")
		number, numberErr := Number("X", 5, 1, 9)
		if got := [2]string{fmt.Sprintf("%v %v", choice, choiceErr), fmt.Sprintf("%v %v", number, numberErr)}; got != want {
			t.Errorf("X=%s gives %q, want %q", value, got, want)
		}
	}
}
