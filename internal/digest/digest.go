// Package digest names a value by its content.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Of hashes the JSON form of value. Stored types tag their fields omitempty or
// omitzero, so adding a field leaves the digests of older values unchanged.
func Of[T any](value T) string {
	sum := sha256.Sum256(encode(value))
	return hex.EncodeToString(sum[:12])
}

func encode[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("digest of %T: %v", value, err))
	}
	return text
}
