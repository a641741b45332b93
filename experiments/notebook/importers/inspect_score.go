package importers

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// inspectScoring reads the score that Inspect shows as a log's headline.
type inspectScoring struct {
	scorer, key string // key picks from a scorer that gives several values
	reducer     string
	onError     bool // the task asked for errored samples to be scored

	several bool   // the log has other scores, which were ignored
	refused int    // values that are no score from 0 to 1
	example string // the first of those
}

func newInspectScoring(spec, results gjson.Result) inspectScoring {
	headline, first, declared := results.Get("headline"), results.Get("scores.0"), spec.Get("headline_metric")
	scoring := inspectScoring{
		scorer:  cmp.Or(headline.Get("scorer").Str, first.Get("scorer").Str, first.Get("name").Str, declared.Get("scorer").Str, spec.Get("scorers.0.name").Str),
		key:     cmp.Or(headline.Get("score").Str, first.Get("name").Str, declared.Get("score").Str),
		onError: spec.Get("config.score_on_error").Bool(),
	}
	if spec.Get("config.epochs").Int() > 1 {
		scoring.reducer = cmp.Or(headline.Get("reducer").Str, spec.Get("config.epochs_reducer.0").Str)
	}
	return scoring
}

// of gives a sample's score, or else why it has none.
func (s *inspectScoring) of(sample inspectSample) (score *float64, cause string) {
	scores := sample.fields["scores"]
	s.scorer = cmp.Or(s.scorer, scores.Get("@keys.0").Str)
	byScorer := scores.Map()
	value := byScorer[s.scorer].Get("value")
	s.several = s.several || len(byScorer) > 1
	if keyed := value.Map(); value.IsObject() && keyed[s.key].Exists() {
		value, s.several = keyed[s.key], s.several || len(keyed) > 1
	}
	number, known := inspectValue(value)
	switch failure := sample.fields["error"]; {
	case sample.fields["invalidation"].IsObject():
		return nil, "the sample was marked as invalid in Inspect"
	case failure.IsObject() && (!s.onError || math.IsNaN(number)):
		return nil, "the sample ended in an error: " + safetext.Brief(failure.Get("message").Str, 200)
	case known && math.IsNaN(number):
		return nil, "Inspect left the sample unscored"
	case known && number >= 0 && number <= 1:
		return &number, ""
	}
	cause = fmt.Sprintf("%s gave sample %s the value %s, which is not a score from 0 to 1", s.name(), safetext.Brief(sample.fields["id"].String(), 60), safetext.Brief(value.Raw, 60))
	s.refused, s.example = s.refused+1, cmp.Or(s.example, cause)
	return nil, cause
}

var (
	inspectGrades   = map[string]float64{"C": 1, "P": 0.5, "I": 0, "N": 0}
	inspectBooleans = map[string]float64{"yes": 1, "true": 1, "no": 0, "false": 0}
)

// inspectValue converts as Inspect does, except that what it cannot read is not 0. NaN means unscored.
func inspectValue(value gjson.Result) (number float64, known bool) {
	if value.Type == gjson.Null {
		return math.NaN(), true
	}
	if value.Type == gjson.Number {
		return value.Num, true
	}
	if number, known = inspectGrades[value.Str]; known {
		return number, true
	}
	if number, known = inspectBooleans[strings.ToLower(value.String())]; known {
		return number, true
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value.Str), 64)
	return number, err == nil
}

func (s *inspectScoring) name() string {
	if s.key == "" || s.key == s.scorer {
		return fmt.Sprintf("the scorer %q", s.scorer)
	}
	return fmt.Sprintf("%q of the scorer %q", s.key, s.scorer)
}

func (s *inspectScoring) notes() (notes []string) {
	if s.refused > 0 {
		notes = append(notes, fmt.Sprintf("warning: %s; such samples are invalid (%d in all), so the mean of the rest may mislead", s.example, s.refused))
	}
	if s.several {
		notes = append(notes, "the score is "+s.name()+", as in Inspect's headline; the other scores are left out")
	}
	if s.reducer != "" && s.reducer != "mean" {
		notes = append(notes, fmt.Sprintf("Inspect combined the epochs by %q, but here each is an attempt, and they are averaged", s.reducer))
	}
	return notes
}
