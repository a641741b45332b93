package importers

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const lookalikesShown = 5

// lookalikes warns of names that may be one name typed in two ways. They are
// kept apart, because a tool may mean different things by "Fix" and "fix".
func lookalikes(kind string, entries []entry, nameOf func(*entry) string) (notes []string) {
	seen, bySpelling := map[string]bool{}, map[string]string{}
	for i := range entries {
		name := nameOf(&entries[i])
		if seen[name] {
			continue
		}
		seen[name] = true
		loose := strings.TrimRight(strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(name))), " "), ".")
		if other, found := bySpelling[loose]; found && len(notes) < lookalikesShown {
			notes = append(notes, fmt.Sprintf("warning: %s: %q and %q count as two %ss; if they are one, spell them alike and import under a new name",
				entries[i].Origin, other, name, kind))
		}
		bySpelling[loose] = name
	}
	return notes
}
