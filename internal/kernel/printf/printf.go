// Package printf formats the output of a kernel's printf, as the C library does.
package printf

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// conversionPattern matches flags, width, precision, length and verb.
var conversionPattern = regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(hh|h|ll|l|j|z|t|L)?([%cdiouxXpeEfFgGaAs])`)

// conversion is one specification in a format.
type conversion struct {
	flags            string
	width, precision int // the precision is negative if there is none
	size             uint64
	verb             byte
}

// MaxStringBytes bounds a format, a string argument and a field.
const MaxStringBytes = 1 << 20

// Memory is what the calling thread can read.
type Memory interface {
	// Value returns an aligned number of 4 or 8 bytes.
	Value(address, size uint64) uint64
	// String returns the bytes at an address, up to a NUL or a limit.
	String(address uint64, limit int) string
}

// varargs is printf's buffer of arguments, each at its natural alignment.
type varargs struct {
	memory  Memory
	address uint64
	taken   uint64
}

func (v *varargs) next(size uint64) uint64 {
	v.address = (v.address+size-1)&^(size-1) + size
	v.taken++
	return v.memory.Value(v.address-size, size)
}

// number reads a width or a precision.
func (v *varargs) number(text string) int {
	n, _ := strconv.Atoi(text) // Empty is zero, and too large is clamped.
	if text == "*" {
		n = int(int32(v.next(4)))
	}
	return max(min(n, MaxStringBytes), -MaxStringBytes)
}

// Format takes the addresses of a format and of its arguments, and returns the text and
// the number of arguments. What is no conversion stays as it stands.
func Format(m Memory, format, args uint64) (text string, taken uint64) {
	v := &varargs{memory: m, address: args}
	text = conversionPattern.ReplaceAllStringFunc(m.String(format, MaxStringBytes), func(spec string) string {
		return v.parse(conversionPattern.FindStringSubmatch(spec)).format(v)
	})
	return text, v.taken
}

func (v *varargs) parse(parts []string) conversion {
	c := conversion{flags: parts[1], width: v.number(parts[2]), precision: -1, size: 8, verb: parts[5][0]}
	if c.width < 0 {
		c.flags, c.width = c.flags+"-", -c.width
	}
	if parts[3] != "" {
		c.precision = v.number(parts[3][1:])
	}
	if size, ok := map[string]uint64{"hh": 1, "h": 2, "": 4}[parts[4]]; ok {
		c.size = size
	}
	return c
}

func (c conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

func (c conversion) format(v *varargs) string {
	switch c.verb {
	case '%':
		return "%"
	case 'c':
		return c.pad("", string([]byte{byte(v.next(4))}), false)
	case 's':
		address, limit := v.next(8), MaxStringBytes
		if address == 0 {
			return c.pad("", "(null)", false)
		}
		if c.precision >= 0 {
			limit = c.precision
		}
		return c.pad("", v.memory.String(address, limit), false)
	case 'p':
		address := v.next(8)
		if address == 0 {
			return c.pad("", "(nil)", false)
		}
		return c.pad("0x", strconv.FormatUint(address, 16), true)
	case 'd', 'i', 'o', 'u', 'x', 'X':
		return c.cased(c.integer(v.next(max(c.size, 4))))
	default:
		return c.cased(c.float(math.Float64frombits(v.next(8))))
	}
}

func (c conversion) cased(text string) string {
	if c.verb < 'a' {
		return strings.ToUpper(text)
	}
	return text
}

// pad fills the width. Zeros, where they are allowed, go after the prefix.
func (c conversion) pad(prefix, body string, zeros bool) string {
	n := max(c.width-len(prefix)-len(body), 0)
	switch {
	case c.has("-"):
		return prefix + body + strings.Repeat(" ", n)
	case zeros && c.has("0"):
		return prefix + strings.Repeat("0", n) + body
	default:
		return strings.Repeat(" ", n) + prefix + body
	}
}

func (c conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	default:
		return ""
	}
}

func (c conversion) integer(bits uint64) string {
	spare, base, prefix := 64-8*c.size, 10, ""
	magnitude := bits << spare >> spare
	switch c.verb {
	case 'd', 'i':
		value := int64(bits<<spare) >> spare
		if magnitude, prefix = uint64(value), c.sign(value < 0); value < 0 {
			magnitude = -magnitude
		}
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; c.has("#") && magnitude != 0 {
			prefix = "0x"
		}
	}
	digits := strconv.FormatUint(magnitude, base)
	if magnitude == 0 && c.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(c.precision-len(digits), 0)) + digits
	if base == 8 && c.has("#") && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return c.pad(prefix, digits, c.precision < 0)
}

func (c conversion) float(x float64) string {
	sign, verb := c.sign(math.Signbit(x)), c.verb|('a'-'A')
	x = math.Abs(x)
	switch {
	case math.IsNaN(x):
		return c.pad(sign, "nan", false)
	case math.IsInf(x, 0):
		return c.pad(sign, "inf", false)
	case verb == 'a':
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'x', c.precision, 64)[len("0x"):], "p")
		if exponent[1] == '0' {
			exponent = exponent[:1] + exponent[2:]
		}
		return c.pad(sign+"0x", c.pointed(digits)+"p"+exponent, true)
	}
	precision := c.precision
	if precision < 0 {
		precision = 6
	}
	general := verb == 'g'
	if general {
		verb, precision = generalStyle(x, max(precision, 1))
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(x, verb, precision, 64), "e")
	if general && precision > 0 && !c.has("#") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if digits = c.pointed(digits); scientific {
		digits += "e" + exponent
	}
	return c.pad(sign, digits, true)
}

// generalStyle chooses between %e and %f as %g does.
func generalStyle(x float64, significant int) (verb byte, precision int) {
	_, text, _ := strings.Cut(strconv.FormatFloat(x, 'e', significant-1, 64), "e")
	if exponent, _ := strconv.Atoi(text); -4 <= exponent && exponent < significant {
		return 'f', significant - 1 - exponent
	}
	return 'e', significant - 1
}

func (c conversion) pointed(digits string) string {
	if c.has("#") && !strings.Contains(digits, ".") {
		return digits + "."
	}
	return digits
}
