package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/prices"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// shortNames maps LiteLLM's provider names to ours.
var shortNames = map[string]string{
	"anthropic": "anthropic", "azure": "azure", "bedrock_mantle": "bedrock", "deepseek": "deepseek",
	"gemini": "gemini", "openai": "openai", "openrouter": "openrouter", "xai": "xai",
}

var (
	serviceTiers = []string{"flex", "priority", "ultrafast"}

	// factorFields gives the field that holds each option's factor.
	factorFields = map[string]string{
		"speed=fast":       "provider_specific_entry.fast",
		"inference_geo=us": "provider_specific_entry.us",
		"region=eu":        "regional_processing_uplift_multiplier_eu",
		"region=us":        "regional_processing_uplift_multiplier_us",
	}

	// plainWrites matches models that charge the normal input price for cache writes, as OpenAI does before GPT-5.6.
	// The list cannot say so: it has 0 or nothing both for these models and for unknown prices.
	plainWrites = regexp.MustCompile(`^(deepseek|gemini|xai)/|[/.](gpt-[34]|gpt-5(\.[1-5])?(-|$)|o\d(-|$))`)

	tierField = regexp.MustCompile(`^(?:in|out)put_cost_per_token_above_(\d+)k_tokens$`)
)

// readList gives the rows of the chat models, by short name.
func readList(list []byte) map[string]prices.Row {
	rows := map[string]prices.Row{}
	for key, entry := range gjson.ParseBytes(list).ForEach {
		theirs, mode := entry.Get("litellm_provider").Str, entry.Get("mode").Str
		provider := shortNames[theirs]
		id, prefixed := strings.CutPrefix(key.Str, theirs+"/")
		name := provider + "/" + id
		_, seen := rows[name]
		switch {
		case provider == "" || mode != "chat" && mode != "responses":
		case provider == "azure" && strings.Contains(id, "/"): // a kind of deployment, which no request shows
		case seen && !prefixed: // some are listed twice, and LiteLLM goes by the longer name
		default:
			rows[name] = model{entry, name}.row()
		}
	}
	return rows
}

// model is an entry of the list.
type model struct {
	gjson.Result
	name string
}

func (m model) row() prices.Row {
	row := prices.Row{Context: int(m.Get("max_input_tokens").Int()), MaxOutput: int(m.Get("max_output_tokens").Int())}
	if row.Price = m.price(""); row.Price == nil {
		return row
	}
	row.Price.OffPeak = m.offPeak()
	row.Rates, row.Factors = map[string]prices.Price{}, map[string]float64{}
	for _, tier := range serviceTiers {
		if price := m.price("_" + tier); price != nil {
			row.Rates["service_tier="+tier] = *price
		}
	}
	for option, field := range factorFields {
		if factor := m.Get(field).Num; factor > 0 {
			row.Factors[option] = factor
		}
	}
	return row
}

// price reads the fields that end in rate. It is nil unless they price input and output at every length of prompt.
func (m model) price(rate string) *prices.Price {
	reasoning := m.Get("output_cost_per_reasoning_token")
	switch {
	case strings.HasPrefix(m.name, "openrouter/"): // its price depends on the host, and each reply states it
		return nil
	case m.Get("tiered_pricing").Exists(): // ranges, which are not always applied to the whole request
		return nil
	case reasoning.Exists() && reasoning.Num != m.Get("output_cost_per_token").Num: // reasoning is not counted apart
		return nil
	}
	var longer *prices.Tier
	for _, thousands := range slices.Backward(m.thresholds()) {
		price := m.flat("_above_"+strconv.Itoa(thousands)+"k_tokens"+rate, longer)
		if price == nil {
			return nil
		}
		longer = &prices.Tier{Above: thousands * 1000, Price: *price}
		if strings.HasPrefix(m.name, "xai/") { // its tier begins at the threshold
			longer.Above--
		}
	}
	if price := m.flat(rate, longer); price != nil {
		return new(price.Times(1e6))
	}
	return nil
}

// offPeak is nil if the model has no cheaper hours.
func (m model) offPeak() *prices.OffPeak {
	cheaper := model{m.Get("off_peak_pricing"), m.name}
	price := cheaper.price("")
	if price == nil {
		return nil
	}
	offPeak := prices.OffPeak{Price: *price}
	for _, window := range cheaper.Get("windows").Array() {
		// The list counts days from Monday as 1, so Sunday is 7.
		days := lists.Map(window.Get("weekdays").Array(), func(day gjson.Result) time.Weekday { return time.Weekday(day.Int() % 7) })
		for _, hours := range window.Get("hours_utc").Array() {
			from, to, _ := strings.Cut(hours.Str, "-")
			offPeak.Windows = append(offPeak.Windows, prices.Window{Days: days, From: from, To: strings.Replace(to, "00:00", "24:00", 1)})
		}
	}
	return &offPeak
}

// thresholds lists where the tiers begin, in thousands of tokens and in order.
func (m model) thresholds() (all []int) {
	for field := range m.ForEach {
		if match := tierField.FindStringSubmatch(field.Str); match != nil {
			thousands, _ := strconv.Atoi(match[1]) // it is all digits
			all = append(all, thousands)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// flat reads one tier, in dollars per token. 0 means unknown, since the list also uses it for models billed in other ways.
func (m model) flat(suffix string, longer *prices.Tier) *prices.Price {
	figure := func(field string) *float64 {
		if dollars := m.Get(field + suffix).Num; dollars > 0 {
			return &dollars
		}
		return nil
	}
	input, output := figure("input_cost_per_token"), figure("output_cost_per_token")
	if input == nil || output == nil {
		return nil
	}
	price := prices.Price{
		Input: *input, Output: *output, Tier: longer,
		CacheRead:      figure("cache_read_input_token_cost"),
		CacheWrite:     figure("cache_creation_input_token_cost"),
		CacheWriteHour: figure("cache_creation_input_token_cost_above_1hr"),
	}
	if price.CacheWrite == nil && plainWrites.MatchString(m.name) {
		price.CacheWrite = input
	}
	return &price
}
