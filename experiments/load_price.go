package experiments

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/prices"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

func (f *File) applyPrice(draft *modelDraft, spec *priceSpec) error {
	if spec == nil {
		return nil
	}
	var longer *prices.Tier
	for i, tier := range slices.Backward(spec.Tiers) {
		if longer != nil && longer.Above <= tier.Above {
			return f.doc.Errorf(draft.at.Key("price", "tiers").Index(i+1), `each tier needs a larger "above" than the one before it; list them from the shortest prompts up`)
		}
		longer = &prices.Tier{Above: tier.Above, Price: tier.Rates.with(longer)}
	}
	draft.Price = new(spec.Rates.with(longer))
	return nil
}

func (r ratesSpec) with(longer *prices.Tier) Price {
	return Price{Input: r.Input, Output: r.Output, CacheRead: r.CacheRead, CacheWrite: r.CacheWrite, CacheWriteHour: r.CacheWriteHour, Tier: longer}
}

// checkPrices refuses a dollar budget that could not be enforced.
func (f *File) checkPrices(spec experimentSpec) error {
	i := slices.IndexFunc(f.Arms, func(arm Arm) bool { return arm.Model.API != "" && !arm.Model.CostKnown() })
	if i < 0 {
		return nil
	}
	refuse := func(doc *yamlfile.Doc, scope string) error {
		return doc.Errorf(yamlfile.At("budget", scope, "cost"),
			"a dollar budget needs a price, and arm %q has none: %s", f.Arms[i].Name, f.Arms[i].Model.PriceFix())
	}
	if f.Budget.Cost > 0 {
		return refuse(f.doc, "experiment")
	}
	if spec.Budget.PerTrial.Trial.Cost > 0 {
		return refuse(f.doc, "trial")
	}
	for _, task := range f.Tasks {
		if task.Budget.TrialCost > 0 {
			return refuse(f.files[task.Name].Doc, "trial")
		}
	}
	return nil
}
