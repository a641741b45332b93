// Generate rewrites the price table from a wheel of LiteLLM. scripts/update-prices runs it.
package main

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/prices"
)

const listInWheel = "litellm/model_prices_and_context_window_backup.json"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 4 {
		return errors.New("usage: generate WHEEL RELEASE DATE TABLE")
	}
	wheel, err := zip.OpenReader(args[0])
	if err != nil {
		return err
	}
	list, err := fs.ReadFile(wheel, listInWheel)
	if err = cmp.Or(err, wheel.Close()); err != nil {
		return err
	}
	old, err := os.ReadFile(args[3])
	if err != nil {
		return err
	}
	table, err := generate(list, prices.Source{Name: "LiteLLM " + args[1], Date: args[2]}, string(old))
	if err != nil {
		return err
	}
	return os.WriteFile(args[3], []byte(table), 0o644)
}

// generate gives the text of the table that follows the old one.
func generate(list []byte, source prices.Source, old string) (string, error) {
	rows := readList(list)
	if len(rows) == 0 {
		return "", errors.New("the list has no model of a known provider; its format may have changed")
	}
	if err := keepDropped(rows, old); err != nil {
		return "", fmt.Errorf("the old table: %w", err)
	}
	text := line(prices.SourceLine, source)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		text += line(name, rows[name])
	}
	return text, nil
}

func line[T prices.Row | prices.Source](name string, value T) string {
	text, _ := json.Marshal(value) // the figures were read from JSON, so they are finite
	return name + "\t" + string(text) + "\n"
}

// keepDropped keeps an old row, with its own date, if the list no longer has one of its prices.
// An experiment with a dollar budget could otherwise not go on after an upgrade.
func keepDropped(rows map[string]prices.Row, old string) error {
	var source prices.Source
	for line := range strings.Lines(old) {
		name, text, _ := strings.Cut(line, "\t")
		if name == prices.SourceLine {
			if err := json.Unmarshal([]byte(text), &source); err != nil {
				return err
			}
			continue
		}
		row := prices.Row{Source: source}
		if err := json.Unmarshal([]byte(text), &row); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		options := slices.AppendSeq(slices.Collect(maps.Keys(row.Rates)), maps.Keys(row.Factors))
		if row.Price != nil && rows[name].PriceWith(options) == nil {
			rows[name] = row
		}
	}
	return nil
}
