package prices

import (
	_ "embed" // the table
	"encoding/json"
	"fmt"
	"strings"
)

// Each line of the table is a name, a tab and JSON, so a look-up decodes one line and nothing is parsed at start-up.
// The first line holds its Source. scripts/update-prices writes it.
//
//go:embed table.txt
var table string

// SourceLine is the name of the table's first line.
const SourceLine = "source"

// Source says where figures come from.
type Source struct {
	Name string `json:"name"`
	Date string `json:"date"` // when they were taken from it
}

// Row is what the table knows about one model.
type Row struct {
	Context   int `json:"context,omitempty"`    // the most tokens in a prompt
	MaxOutput int `json:"max_output,omitempty"` // the most in a reply

	Price   *Price             `json:"price,omitempty"`   // the standard one; nil if unknown
	Rates   map[string]Price   `json:"rates,omitempty"`   // by the option that replaces it, such as service_tier=flex
	Factors map[string]float64 `json:"factors,omitempty"` // by the option that multiplies it, such as speed=fast

	Source Source `json:"source,omitzero"` // written only if it is older than the table's
}

// TableSource is the source of the table as a whole.
func TableSource() Source {
	first, _, _ := strings.Cut(table, "\n")
	return decode[Source](strings.TrimPrefix(first, SourceLine+"\t"))
}

// Find looks up a name such as anthropic/claude-sonnet-5-5.
func Find(name string) (Row, bool) {
	_, rest, found := strings.Cut(table, "\n"+name+"\t")
	if !found || strings.Contains(name, "\t") {
		return Row{}, false
	}
	line, _, _ := strings.Cut(rest, "\n")
	row := decode[Row](line)
	if row.Source == (Source{}) {
		row.Source = TableSource()
	}
	return row, true
}

func decode[T Row | Source](line string) (value T) {
	if err := json.Unmarshal([]byte(line), &value); err != nil {
		panic(fmt.Sprintf("the price table has a broken line: %v", err))
	}
	return value
}

// PriceWith gives the price of requests with options that change it. It is nil unless the row has a figure for each.
func (r Row) PriceWith(options []string) *Price {
	if r.Price == nil {
		return nil
	}
	price, factor := *r.Price, 1.0
	for _, option := range options {
		if rate, found := r.Rates[option]; found {
			price = rate
		} else if times, found := r.Factors[option]; found {
			factor *= times
		} else {
			return nil
		}
	}
	return new(price.Times(factor))
}
