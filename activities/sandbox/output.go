package sandbox

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// Capture keeps both ends of a stream, in memory that its limit bounds.
type Capture struct {
	headSize, tailSize int
	head, tail         []byte
	total              int64
}

// NewCapture keeps limit bytes, or DefaultMaxOutput if that is 0.
func NewCapture(limit int) *Capture {
	if limit <= 0 {
		limit = DefaultMaxOutput
	}
	return &Capture{headSize: limit / 2, tailSize: limit - limit/2}
}

// Add takes in the next part of the stream.
func (o *Capture) Add(data []byte) {
	o.total += int64(len(data))
	n := min(len(data), o.headSize-len(o.head))
	o.head = append(o.head, data[:n]...)
	o.tail = append(o.tail, data[n:]...)
	if len(o.tail) > 2*o.tailSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.tailSize:]...)
	}
}

// Result gives what was kept, as text with secrets masked.
func (o *Capture) Result() Result {
	var result Result
	if result.Truncated = o.total > int64(o.headSize)+int64(o.tailSize); result.Truncated {
		head, tail := withoutSplitEnd(o.head), withoutSplitStart(o.tail[len(o.tail)-o.tailSize:])
		secrets.MaskCut(head, tail)
		result.Output = fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, o.total-int64(len(head)+len(tail)), tail)
	} else {
		result.Output = secrets.MaskText(string(o.head) + string(o.tail))
	}
	result.Output = strings.ToValidUTF8(result.Output, "\uFFFD")
	return result
}

func withoutSplitEnd(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func withoutSplitStart(text []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}
