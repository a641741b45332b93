package secrets

import "bytes"

// A mask is as long as its secret, so sizes and offsets in files hold. It is letters only, so no syntax breaks.
const (
	maskStart  = "REDACTED"
	maskFiller = 'x'
)

// Mask overwrites every secret in data, and returns data.
func Mask(data []byte) []byte {
	for _, s := range all() {
		for rest := data; ; {
			at := bytes.Index(rest, s.text)
			if at < 0 {
				break
			}
			overwrite(rest[at+s.start : at+s.end])
			rest = rest[at+len(s.text):]
		}
	}
	return data
}

// MaskText is Mask for a string.
func MaskText(text string) string { return string(Mask([]byte(text))) }

// MaskCut masks the two ends of a text whose middle was cut out, and any part of a secret that the cut has left.
func MaskCut(head, tail []byte) {
	const shortestPart = 8 // fewer bytes tell little, and may match by chance
	if n := unfinished(Mask(head)); n >= shortestPart {
		overwrite(head[len(head)-n:])
	}
	Mask(tail)
	for _, s := range all() {
		for part := s.text; len(part) >= shortestPart; part = part[1:] {
			if bytes.HasPrefix(tail, part) {
				overwrite(tail[:len(part)])
			}
		}
	}
}

func overwrite(data []byte) {
	for i := copy(data, maskStart); i < len(data); i++ {
		data[i] = maskFiller
	}
}

// unfinished counts the bytes at the end of data that may be the start of a secret.
func unfinished(data []byte) (longest int) {
	for _, s := range all() {
		for n := min(len(s.text)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, s.text[:n]) {
				longest = n
			}
		}
	}
	return longest
}
