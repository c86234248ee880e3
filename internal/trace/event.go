package trace

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A crash stops the other threads between any two instructions, so an event cannot
// simply be copied into the file. It grows there instead. Each step is one store of 8
// or 16 bytes, which adds a few bytes and whatever closes the event after them:
//
//	,{"ph":"M"}
//	,{"ph":"M","name":""}
//	,{"ph":"M","name":"saxpy"}
//
// The phase is stored last. Until then the event is metadata, which viewers skip.

// The phases of the Trace Event format.
const (
	metadata  = 'M'
	span      = 'X'
	flowStart = 's'
	flowEnd   = 'f'
)

type event struct {
	phase        byte
	name         string
	track        Track
	time, length Time
	flow         Flow
}

// step is what one instruction stores, on amd64 and on arm64.
type step [16]byte

func stepOf(text string) *step {
	s := blank
	copy(s[:], text)
	return &s
}

var (
	blank = step([]byte("                "))

	openEvent  = stepOf(",\n" + `{"ph":"M"}`)
	addName    = stepOf(`,"name":""}`)
	addProcess = stepOf(`","pid":1}`)
	addTrack   = stepOf(`,"tid":0}`)
	addTime    = stepOf(`,"ts":0}`)
	addLength  = stepOf(`,"dur":0}`)
	addKind    = stepOf(`,"cat":"token"}`)
	addBinding = stepOf(`,"bp":"e"}`)
	addFlow    = stepOf(`,"id":0}`)
	addDetails = stepOf(`,"args":{}}`)
	firstKey   = stepOf(`"":0}}`)
	laterKey   = stepOf(`,"":0}}`)
	textValue  = stepOf(`":""}}`)
)

// closer is up to eight bytes that end the event from some place in it.
type closer struct {
	word uint64
	room int // how many bytes fit before it in a word
}

func closerOf(text string) closer {
	return closer{binary.LittleEndian.Uint64(stepOf(text)[:]), 8 - len(text)}
}

var (
	afterNumber       = closerOf(`}`)
	inName            = closerOf(`"}`)
	inKey             = closerOf(`":0}}`)
	inDetail          = closerOf(`"}}`)
	afterDetailNumber = closerOf(`}}`)
)

// maxText is where a name or a detail is cut.
const maxText = 4096

// maxBytes is at least what the event takes, with room for its last step.
func (e *event) maxBytes(details []Detail) int {
	const fixed, perDetail, perByte = 192, 32, len(`\u0000`)
	n := fixed + perByte*min(len(e.name), maxText)
	for i := range details {
		n += perDetail + perByte*(len(details[i].key)+min(len(details[i].text), maxText))
	}
	return n
}

// cursor is the blank space in which events grow.
type cursor struct {
	space []byte
	at    int // where the closer of the growing event begins
}

func (c *cursor) write(e *event, details []Detail) {
	phase := &c.space[c.at+len(",\n"+`{"ph":"`)]
	c.store(openEvent, len(",\n"+`{"ph":"M"`))
	c.store(addName, len(`,"name":"`))
	c.text(e.name, inName)
	c.store(addProcess, len(`","pid":1`))
	c.store(addTrack, len(`,"tid":`))
	c.number(uint64(e.track), afterNumber)
	c.store(addTime, len(`,"ts":`))
	c.microseconds(e.time)
	switch e.phase {
	case span:
		c.store(addLength, len(`,"dur":`))
		c.microseconds(e.length)
	case flowEnd:
		c.store(addBinding, len(`,"bp":"e"`))
		fallthrough
	case flowStart:
		c.store(addKind, len(`,"cat":"token"`))
		c.store(addFlow, len(`,"id":`))
		c.number(uint64(e.flow), afterNumber)
	}
	if slices.ContainsFunc(details, Detail.present) {
		c.details(details)
	}
	c.at += len("}")
	*phase = e.phase
}

func (c *cursor) details(details []Detail) {
	c.store(addDetails, len(`,"args":{`))
	key, opening := firstKey, len(`"`)
	for i := range details {
		d := &details[i]
		if !d.present() {
			continue
		}
		c.store(key, opening)
		key, opening = laterKey, len(`,"`)
		c.text(d.key, inKey)
		if d.isNumber {
			c.at += len(`":`)
			c.number(d.number, afterDetailNumber)
		} else {
			c.store(textValue, len(`":"`))
			c.text(d.text, inDetail)
			c.at += len(`"`)
		}
	}
	c.at += len("}")
}

// store takes a step, of which the first bytes will stay.
func (c *cursor) store(s *step, stay int) {
	value := *s // A copy that cannot overlap the file is moved by one instruction.
	*(*step)(c.space[c.at:]) = value
	c.at += stay
}

// add takes a step that adds the n low bytes of word, which has no others.
func (c *cursor) add(word uint64, n int, end closer) {
	const spaces = 0x2020202020202020
	shift := uint(8 * n)
	if n <= end.room { // Half a step is much faster to put together.
		var half [8]byte
		binary.LittleEndian.PutUint64(half[:], word|end.word<<shift)
		*(*[8]byte)(c.space[c.at:]) = half
		c.at += n
		return
	}
	var s step
	binary.LittleEndian.PutUint64(s[:], word|end.word<<shift)
	binary.LittleEndian.PutUint64(s[8:], end.word>>(64-shift)|spaces<<shift)
	c.store(&s, n)
}

// text adds the inside of a string. No step ends within an escape or a character.
func (c *cursor) text(s string, end closer) {
	s = s[:min(len(s), maxText)]
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		if !allPlain(word) {
			break
		}
		c.add(word, 8, end)
	}
	for len(s) > 0 {
		var word uint64
		n := 0
		for ; n < min(len(s), end.room) && plain[s[n]]; n++ {
			word |= uint64(s[n]) << (8 * n)
		}
		used := n
		if n == 0 {
			word, n, used = escape(s)
		}
		c.add(word, n, end)
		s = s[used:]
	}
}

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// allPlain is plain for eight bytes at once. Each term has a byte's top bit set if some byte
// is not ASCII, is a control character, is a quote, or is a backslash.
func allPlain(word uint64) bool {
	const ones = 0x0101010101010101
	return (word|(word-' '*ones)|(word^'"'*ones-ones)|(word^'\\'*ones-ones))&(0x80*ones) == 0
}

// escape returns the n bytes that stand for the first character of s, and its length in s.
func escape(s string) (word uint64, n, used int) {
	const digits = "0123456789abcdef"
	var text [8]byte
	r, used := utf8.DecodeRuneInString(s)
	if r < utf8.RuneSelf {
		n = len(append(text[:0], '\\', 'u', '0', '0', digits[r>>4], digits[r&15]))
	} else {
		n = utf8.EncodeRune(text[:], r)
	}
	return binary.LittleEndian.Uint64(text[:]), n, used
}

// number replaces the 0 at the cursor.
func (c *cursor) number(value uint64, end closer) {
	const million = 1e6
	low := value % million
	word, zeros := threeDigits[low/1000]|threeDigits[low%1000]<<24, 0
	if value >= million {
		c.number(value/million, end)
	} else {
		zeros = min(bits.TrailingZeros64(word^0x303030303030)/8, 5)
	}
	c.add(word>>(8*zeros), 6-zeros, end)
}

func (c *cursor) microseconds(t Time) {
	ns := uint64(max(t, 0))
	c.number(ns/1000, afterNumber)
	c.add(threeDigits[ns%1000]<<8|'.', len(".000"), afterNumber)
}

// threeDigits spells each number below 1000, with the first digit in the low byte.
var threeDigits = func() (table [1000]uint64) {
	for i := range uint64(len(table)) {
		table[i] = 0x303030 | i/100 | i/10%10<<8 | i%10<<16
	}
	return table
}()
