package safetext

import "strings"

// Brief puts text on one line, and cuts it after the given number of characters.
func Brief(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}
