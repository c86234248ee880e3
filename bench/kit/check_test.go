package main

import "testing"

func TestCheck(t *testing.T) {
	const source = "// CHECK: ( 1, 2 )\r\nfunc\n  // CHECK-NEXT: 3\n// CHECK: 4\n"
	for output, ok := range map[string]bool{
		"( 1, 2 )\n3\n4\n":                   true,
		"noise\n (  1, 2 ) \n3\nnoise\n4\n5": true,
		"( 1, 2 )\nnoise\n3\n4\n":            false,
		"( 1, 2 )\n33\n4\n":                  false,
		"4\n( 1, 2 )\n3\n":                   false,
		"":                                   false,
	} {
		if err := check(source, output); (err == nil) != ok {
			t.Errorf("on %q: %v", output, err)
		}
	}
	for _, source := range []string{"", "// CHECK-NOT: 1", "// CHECK: {{1}}"} {
		if check(source, "1\n{{1}}\n") == nil {
			t.Errorf("%q was not refused", source)
		}
	}
}

func TestUnmetTarget(t *testing.T) {
	for _, c := range []struct {
		target     string
		capability int
		want       string
	}{{"sm_80", 90, ""}, {"sm_80", 75, "sm_80"}, {"sm_90a", 90, ""}, {"sm_90a", 100, "sm_90a"}, {"sm_90", 120, ""}} {
		if got := unmetTarget([]byte("\x00.version 8.0\n.target "+c.target+"\n"), c.capability); got != c.want {
			t.Errorf("%s on %d: got %q, want %q", c.target, c.capability, got, c.want)
		}
	}
}
