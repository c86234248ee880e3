package array

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

// file lays out a .npy file as NumPy's format description does.
func file(version byte, descr, fortran, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }  \n", descr, fortran, shape)
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return "\x93NUMPY" + string([]byte{version, 0}) + string(length) + header + data
}

var files = []struct{ content, want string }{
	{file(1, "|b1", "False", "(2,)", "\x01\x00"), "2xi1=1 0"},
	{file(2, "|i1", "False", "()", "\xff"), "i8=-1"},
	{file(3, "<u2", "False", "(1,)", "\xff\xff"), "1xui16=65535"},
	{file(1, ">i4", "False", "(1,)", "\x00\x00\x01\x02"), "1xi32=258"},
	{file(1, "<u8", "False", "()", "\x00\x00\x00\x00\x00\x00\x00\x80"), "ui64=9223372036854775808"},
	{file(1, "<f2", "False", "(2,)", "\x00\x3e\x00\xfc"), "2xf16=1.5 -Inf"},
	{file(1, ">f8", "False", "()", "\x3f\xf8\x00\x00\x00\x00\x00\x00"), "f64=1.5"},
	{file(1, ">c8", "False", "()", "\x3f\x80\x00\x00\xc0\x00\x00\x00"), "complex<f32>=(1-2i)"},
	{file(1, "|u1", "True", "(2, 3)", "\x01\x04\x02\x05\x03\x06"), "2x3xui8=[1 2 3][4 5 6]"},
	{file(1, "|u1", "True", "(2, 2, 2)", "\x00\x04\x02\x06\x01\x05\x03\x07"), "2x2x2xui8=[[0 1][2 3]][[4 5][6 7]]"},
	{file(1, "<f4", "True", "(0, 3)", ""), "0x3xf32="},
	{file(1, "<U1", "False", "()", "a\x00\x00\x00"), "MLIR has no element type for NumPy's '<U1'"},
	{file(1, "<f4", "False", "(9999999999,)", "1234"), "it ends after 4 of the 39999999996 bytes of a 9999999999xf32"},
	{file(1, "<f4", "False", "(4294967296, 4294967296)", ""), "4294967296x4294967296xf32 is larger than the limit of 64 GiB"},
	{file(1, "<f4", "False", "(-1,)", ""), "its shape is negative"},
	{file(1, "<f4", "False", "()", "")[:20], "its header is damaged"},
	{"PK\x03\x04", "it is not a NumPy .npy file"},
}

func text(a Array, err error) string {
	if err != nil {
		return err.Error()
	}
	return a.String()
}

func TestReadNPY(t *testing.T) {
	for _, f := range files {
		if got := text(ReadNPY(strings.NewReader(f.content))); got != f.want {
			t.Errorf("got %s, want %s", got, f.want)
		}
	}
}

func TestWriteNPY(t *testing.T) {
	var got bytes.Buffer
	if err := (Array{Type{[]int{1}, "i16"}, []byte{1, 2}}).WriteNPY(&got); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n\x01\x02", "{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }")
	if got.String() != want {
		t.Errorf("got %q", &got)
	}
}

func TestParse(t *testing.T) {
	for constant, want := range map[string]string{
		"3":                 "2xi8=3 3",
		"i8=255":            "i8=-1",
		"si8=255":           `"255" is not a value of si8`,
		"ui8=-1":            `"-1" is not a value of ui8`,
		"f16=1e9":           `"1e9" is not a value of f16`,
		"2xindex=[1, 2]":    "2xindex=1 2",
		"2xcomplex<f32>=2i": "2xcomplex<f32>=(0+2i) (0+2i)",
		"bf16=257":          "bf16=256",
		"3xf32=1 2":         "3xf32 needs 1 or 3 values, not 2",
		"?xf32=1":           "the shape of ?xf32 is not given in full",
		"2xfloat=1":         `"float" is not an element type that the command can pass`,
		"1025xi1=0":         "1025xi1=" + strings.Repeat("0 ", 1024) + "... and 1 more",
	} {
		if got := text(Parse(constant, Type{[]int{2}, "i8"})); got != want {
			t.Errorf("%s: got %s, want %s", constant, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, test := range []struct {
		got, want string
		same      bool
	}{
		{"f32=1010", "f32=1000", true}, {"f32=1011", "f32=1000", false}, {"f32=0.009", "f32=0", true},
		{"f32=nan", "f32=-0", false}, {"f32=1", "f32=nan", false}, {"f16=nan", "f16=nan", true},
		{"f64=1", "f64=inf", false}, {"f64=-inf", "f64=inf", false},
		{"i32=1001", "i32=1000", false}, {"i8=-1", "ui8=255", true}, {"2xi8=1", "3xi8=1", false},
		{"complex<f64>=1+1i", "complex<f64>=1-1i", false},
	} {
		got, _ := Parse(test.got, Type{})
		want, _ := Parse(test.want, Type{})
		if err := Compare(got, want, 0.01); (err == nil) != test.same {
			t.Errorf("%s against %s: %v", test.got, test.want, err)
		}
	}
}

func FuzzReadNPY(f *testing.F) {
	for _, sample := range files {
		f.Add(sample.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		a, err := ReadNPY(strings.NewReader(content))
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := a.WriteNPY(&written); err != nil {
			t.Fatal(err)
		}
		if again := text(ReadNPY(&written)); again != a.String() {
			t.Errorf("%s came back as %s", a, again)
		}
		if len(a.Data) > 0 && a.Len() <= maxPrinted {
			if again := text(Parse(a.String(), Type{})); again != a.String() {
				t.Errorf("%s was parsed as %s", a, again)
			}
		}
	})
}
