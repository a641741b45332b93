package yamlfile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (d *Doc) decodeScalar(n *node, into reflect.Value, t target) error {
	switch {
	case n.kind == empty:
		return d.ErrorAt(n.at, "%s has no value; give it one, or remove it", t.label)
	case n.kind != scalar && into.Kind() == reflect.String:
		return d.ErrorAt(n.at, "%s must be text, not %s; put the whole value in single quotes", t.label, n.kind)
	case n.kind != scalar:
		return d.ErrorAt(n.at, "%s must be a single value, not %s; write it straight after the colon", t.label, n.kind)
	}
	if err := setScalar(into, n.text, t.tag); err != nil {
		return d.ErrorAt(n.at, "%s cannot be %q; %w", t.label, shorten(n.text), err)
	}
	return nil
}

// setScalar parses text by the type of its target. An error words the fix.
func setScalar(into reflect.Value, text string, tag reflect.StructTag) error {
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		return setDuration(into, text, tag)
	case into.CanInt():
		number, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return errors.New("write a whole number, such as 3")
		}
		into.SetInt(number)
		return checkBounds(float64(number), tag)
	case into.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return errors.New("write a plain number, such as 0.5")
		}
		into.SetFloat(number)
		return checkBounds(number, tag)
	case into.Kind() == reflect.Bool:
		into.SetBool(strings.EqualFold(text, "true"))
		if !into.Bool() && !strings.EqualFold(text, "false") {
			return errors.New("write true or false")
		}
		return nil
	default:
		if valid := strings.Fields(tag.Get("oneof")); len(valid) > 0 && !slices.Contains(valid, text) {
			return errors.New(Suggest(text, valid))
		}
		into.SetString(text)
		return nil
	}
}

func setDuration(into reflect.Value, text string, tag reflect.StructTag) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
			return fmt.Errorf("add a unit, such as %ss or %sm", text, text)
		}
		return errors.New("write a duration, such as 45s, 90m or 1h30m")
	}
	if duration < 0 {
		return errors.New("write a positive duration, such as 90m")
	}
	into.SetInt(int64(duration))
	return checkBounds(duration.Seconds(), tag)
}

func checkBounds(number float64, tag reflect.StructTag) error {
	switch above, least, most := bound(tag, "above"), bound(tag, "min"), bound(tag, "max"); {
	case above != nil && number <= *above:
		return fmt.Errorf("make it more than %s", tag.Get("above"))
	case least != nil && number < *least:
		return fmt.Errorf("make it at least %s", tag.Get("min"))
	case most != nil && number > *most:
		return fmt.Errorf("make it at most %s", tag.Get("max"))
	}
	return nil
}
