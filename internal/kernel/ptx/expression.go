package ptx

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// constant is the value of a constant expression.
type constant struct {
	kind     OperandKind // IntegerOperand, Float32Operand or Float64Operand
	unsigned bool
	bits     uint64
}

// warpSize names the one predefined constant.
const warpSize = "WARP_SZ"

func signed(v uint64) constant { return constant{kind: IntegerOperand, bits: v} }

func double(x float64) constant { return constant{kind: Float64Operand, bits: math.Float64bits(x)} }

func truth(b bool) constant {
	if b {
		return signed(1)
	}
	return signed(0)
}

func (c constant) operand() Operand { return Operand{Kind: c.kind, Value: c.bits} }

// integer parses an expression that must not be floating-point.
func (p *parser) integer() uint64 {
	pos := p.pos
	return requireInteger(p.expression(), pos).bits
}

func requireInteger(c constant, pos Pos) constant {
	if c.kind != IntegerOperand {
		fail(pos, "expected an integer, found a floating-point constant")
	}
	return c
}

// count parses an integer literal of at most limit.
func (p *parser) count(what string, limit uint64) uint64 {
	t := p.expectKind(numberToken, what)
	n := requireInteger(literal(t), t.pos).bits
	if n > limit {
		fail(t.pos, "%d is too large for %s; the limit is %d", n, what, limit)
	}
	return n
}

func (p *parser) expression() constant {
	p.enter()
	c := p.binary(1)
	if pos := p.pos; p.accept("?") {
		yes := p.expression()
		p.expect(":")
		no := p.expression()
		if requireInteger(c, pos).bits == 0 {
			yes, no = no, yes
		}
		c = yes
		c.unsigned = yes.unsigned || no.unsigned
	}
	p.leave()
	return c
}

// precedence is C's, and zero for what is not a binary operator.
func precedence(operator string) int {
	switch operator {
	case "||":
		return 1
	case "&&":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", ">", "<=", ">=":
		return 7
	case "<<", ">>":
		return 8
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

func (p *parser) binary(lowest int) constant {
	left := p.unary()
	for precedence(p.text) >= lowest {
		operator := p.next()
		right := p.binary(precedence(operator.text) + 1)
		switch {
		case left.kind == IntegerOperand && right.kind == IntegerOperand:
			left = foldIntegers(operator, left, right)
		case left.kind == Float64Operand && right.kind == Float64Operand:
			left = foldFloats(operator, math.Float64frombits(left.bits), math.Float64frombits(right.bits))
		default:
			fail(operator.pos, "%v needs two integers or two double-precision constants", operator)
		}
	}
	return left
}

func (p *parser) unary() constant {
	if p.kind == numberToken {
		return literal(p.next())
	}
	p.enter()
	defer p.leave()
	switch t := p.next(); t.text {
	case warpSize:
		return signed(32)
	case "+":
		return p.unary()
	case "-":
		return negate(p.unary())
	case "!":
		return truth(requireInteger(p.unary(), t.pos).bits == 0)
	case "~":
		return constant{IntegerOperand, true, ^requireInteger(p.unary(), t.pos).bits}
	case "(":
		if p.text == ".s64" || p.text == ".u64" {
			unsigned := p.next().text == ".u64"
			p.expect(")")
			return constant{IntegerOperand, unsigned, requireInteger(p.unary(), t.pos).bits}
		}
		c := p.expression()
		p.expect(")")
		return c
	default:
		fail(t.pos, "expected an operand, found %v", t)
		return constant{}
	}
}

func negate(c constant) constant {
	switch c.kind {
	case Float32Operand:
		c.bits ^= 1 << 31
	case Float64Operand:
		c.bits ^= 1 << 63
	default:
		c.bits = -c.bits
	}
	return c
}

func foldIntegers(operator token, left, right constant) constant {
	a, b := left.bits, right.bits
	c := constant{kind: IntegerOperand, unsigned: left.unsigned || right.unsigned}
	if b == 0 && (operator.text == "/" || operator.text == "%") {
		fail(operator.pos, "division by zero in a constant")
	}
	switch operator.text {
	case "+":
		c.bits = a + b
	case "-":
		c.bits = a - b
	case "*":
		c.bits = a * b
	case "/":
		if c.bits = a / b; !c.unsigned {
			c.bits = uint64(int64(a) / int64(b))
		}
	case "%":
		c.bits, c.unsigned = a%b, true
	case "<<":
		c.bits, c.unsigned = a<<(b&63), left.unsigned
	case ">>":
		if c.bits, c.unsigned = a>>(b&63), left.unsigned; !c.unsigned {
			c.bits = uint64(int64(a) >> (b & 63))
		}
	case "&":
		c.bits = a & b
	case "|":
		c.bits = a | b
	case "^":
		c.bits = a ^ b
	case "&&":
		return truth(a != 0 && b != 0)
	case "||":
		return truth(a != 0 || b != 0)
	default:
		if c.unsigned {
			return compare(operator, a, b)
		}
		return compare(operator, int64(a), int64(b))
	}
	return c
}

func foldFloats(operator token, a, b float64) constant {
	switch operator.text {
	case "+":
		return double(a + b)
	case "-":
		return double(a - b)
	case "*":
		return double(a * b)
	case "/":
		return double(a / b)
	}
	return compare(operator, a, b)
}

func compare[T cmp.Ordered](operator token, a, b T) constant {
	switch operator.text {
	case "==":
		return truth(a == b)
	case "!=":
		return truth(a != b)
	case "<":
		return truth(a < b)
	case ">":
		return truth(a > b)
	case "<=":
		return truth(a <= b)
	case ">=":
		return truth(a >= b)
	}
	fail(operator.pos, "%v needs integers", operator)
	return constant{}
}

func literal(t token) constant {
	var c constant
	var err error
	text := t.text
	prefix := byte(0)
	if len(text) > 1 && text[0] == '0' {
		prefix = text[1] | 0x20
	}
	switch {
	case prefix == 'f' && len(text) == 10:
		c.kind = Float32Operand
		c.bits, err = strconv.ParseUint(text[2:], 16, 32)
	case prefix == 'd' && len(text) == 18:
		c.kind = Float64Operand
		c.bits, err = strconv.ParseUint(text[2:], 16, 64)
	case prefix != 'x' && strings.ContainsAny(text, ".eE"):
		var x float64
		x, err = strconv.ParseFloat(text, 64)
		c = double(x)
	default:
		c.kind = IntegerOperand
		text, c.unsigned = strings.CutSuffix(text, "U")
		c.bits, err = strconv.ParseUint(text, 0, 64)
		c.unsigned = c.unsigned || c.bits > math.MaxInt64
	}
	// Go's syntax for numbers is C's, plus underscores and "0o".
	if err != nil || prefix == 'o' || strings.Contains(text, "_") {
		fail(t.pos, "%v is not a valid 64-bit number", t)
	}
	return c
}
