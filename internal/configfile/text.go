package configfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTextBytes is the size of the largest YAML, TOML or text file.
const MaxTextBytes = 1 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText reads a text file as UTF-8 with plain line ends, whether it was
// saved with a byte order mark, as UTF-16 or with CRLF. Every error is an *Error.
func ReadText(path string) (string, error) { return ReadLongText(path, MaxTextBytes) }

// ReadLongText is ReadText for a file of at most limit bytes.
func ReadLongText(path string, limit int) (string, error) {
	raw, err := ReadBytes(path, limit)
	if err != nil {
		return "", err
	}
	return toUTF8(path, raw)
}

// ReadBytes reads a file of at most limit bytes. Every error is an *Error.
func ReadBytes(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > int64(limit) {
		return nil, tooLarge(path, limit)
	}
	raw, err := readAtMost(path, limit+1) // Stat gives no size for a pipe
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{File: path, Message: "there is no such file; check the path", cause: err}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, &Error{File: path, Message: err.Error() + "; name a file that you can read", cause: err}
	}
	if len(raw) > limit {
		return nil, tooLarge(path, limit)
	}
	return raw, nil
}

func readAtMost(path string, size int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(file, int64(size)))
	return raw, errors.Join(err, file.Close())
}

func tooLarge(name string, limit int) error {
	return &Error{File: name, Message: fmt.Sprintf("the file is over the limit of %d MiB; make it smaller", limit>>20)}
}

func toUTF8(name string, raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", &Error{File: name, Message: "the file is not text; save it as UTF-8", cause: err}
	}
	text := lineEnds.Replace(string(decoded))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", &Error{File: name, Line: number, Message: "this line is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}
