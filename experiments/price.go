package experiments

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/prices"
)

// Price is in dollars per million tokens.
type Price = prices.Price

// PriceSource is the place in the price table that a price was taken from.
type PriceSource struct {
	prices.Source
	Row string `json:"row"` // with the options that chose a rate
}

// CostKnown reports whether replies can be put in dollars.
func (m Model) CostKnown() bool { return m.Price != nil || m.Provider == OpenRouter }

// listing is the result of looking a model up in the price table.
type listing struct {
	prices.Row
	name  string // empty if the server is not a known vendor's
	found bool
}

// openRouterVendors maps OpenRouter's vendor prefixes to our short names. A model has the same sizes under both.
var openRouterVendors = map[string]string{"anthropic": "anthropic", "google": "gemini", "openai": "openai", "x-ai": "xai"}

func (m Model) listing() listing {
	vendor, region := m.vendor()
	if vendor == "" {
		return listing{}
	}
	own := string(vendor) + "/" + m.ID
	names := []string{own}
	if vendor == Bedrock && region != "" {
		names = []string{string(vendor) + "/" + region + "/" + m.ID, own}
	}
	if prefix, id, _ := strings.Cut(m.ID, "/"); vendor == OpenRouter && openRouterVendors[prefix] != "" {
		names = append(names, openRouterVendors[prefix]+"/"+id, openRouterVendors[prefix]+"/"+strings.ReplaceAll(id, ".", "-"))
	}
	for _, name := range names {
		if row, found := prices.Find(name); found {
			return listing{Row: row, name: name, found: true}
		}
	}
	return listing{name: own}
}

// rateFields are the request fields that can change the price, each with its standard-price values.
var rateFields = []struct {
	path     string
	standard []string
}{
	{"service_tier", []string{"auto", "default", "standard", "standard_only"}},
	{"speed", []string{"standard"}},
	{"inference_geo", []string{"global"}},
	{"prompt_cache_options.ttl", []string{"30m"}},
}

// rateOptions lists the model's settings that change the price, as the table names them.
func (m Model) rateOptions() (options []string) {
	for _, field := range rateFields {
		value := gjson.GetBytes(m.Extra, field.path).String()
		if field.path == "service_tier" && value == "fast" { // OpenAI's other name for it
			value = "priority"
		}
		if value != "" && !slices.Contains(field.standard, value) {
			options = append(options, field.path+"="+value)
		}
	}
	if vendor, region := m.vendor(); vendor == openAI && region != "" {
		options = append(options, "region="+region)
	}
	return options
}

// withDefaults writes the defaults into the model, so that they are stored with the results.
func (m Model) withDefaults() Model {
	if m.URL == providers[OpenRouter].url {
		m.Provider = OpenRouter
	}
	return m.withPrice()
}

// withPrice fills in the price that the user has left out, so that it is stored with the results.
func (m Model) withPrice() Model {
	switch {
	case m.CostKnown():
	case providers[m.Provider].free:
		m.Price = &Price{}
	default:
		listed, options := m.listing(), m.rateOptions()
		if m.Price = listed.PriceWith(options); m.Price != nil {
			m.PriceSource = PriceSource{Source: listed.Source, Row: rateName(listed.name, options)}
		}
	}
	return m
}

func rateName(model string, options []string) string {
	if len(options) == 0 {
		return model
	}
	return model + " with " + strings.Join(options, " and ")
}

// statedPrice is the price that the user wrote, or nil if it came from the table.
func (m Model) statedPrice() *Price {
	if m.PriceSource != (PriceSource{}) {
		return nil
	}
	return m.Price
}

// DescribePrice says what the model's tokens cost and where that comes from, or why it is unknown.
func (m Model) DescribePrice() string {
	switch {
	case m.Provider == OpenRouter:
		return "what OpenRouter states in each reply"
	case m.Price == nil:
		return "unknown, since " + m.whyNoPrice()
	case m.Price.Free():
		return "free"
	}
	words := fmt.Sprintf("$%g in and $%g out per million tokens", m.Price.Input, m.Price.Output)
	for tier := m.Price.Tier; tier != nil; tier = tier.Tier {
		words += fmt.Sprintf(", $%g and $%g for a prompt above %d", tier.Input, tier.Output, tier.Above)
	}
	if cheaper := m.Price.OffPeak; cheaper != nil {
		words += fmt.Sprintf(", $%g and $%g off-peak", cheaper.Input, cheaper.Output)
	}
	source := m.PriceSource
	if source == (PriceSource{}) {
		return words + ", from the experiment file"
	}
	words += fmt.Sprintf(", from the price table of %s (%s, %s)", source.Date, source.Name, source.Row)
	return words
}

func (m Model) whyNoPrice() string {
	table := "the price table of " + prices.TableSource().Date
	switch listed := m.listing(); {
	case listed.name == "":
		return table + " covers only the hosted vendors' short names and addresses"
	case !listed.found:
		return fmt.Sprintf("%.100s is not in %s", listed.name, table)
	default:
		return fmt.Sprintf("%s has no rate for %.200s", table, rateName(listed.name, m.rateOptions()))
	}
}

// PriceFix says why the model has no price, and how to give it one.
func (m Model) PriceFix() string {
	return m.whyNoPrice() + `; add "price: {input: N, output: N, cache_read: N, cache_write: N}" to its model, in dollars per million tokens (0 if it is free)`
}
