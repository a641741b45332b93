package gc

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	daysOrWeeks = regexp.MustCompile(`^([0-9.]+)([dw])`)
	// A bare number would be read as bytes, and free every snapshot.
	sizeWithUnit = regexp.MustCompile(`^(0|[0-9.]+ ?[a-zA-Z]+)$`)
	hoursIn      = map[string]time.Duration{"d": 24, "w": 7 * 24}

	errAge  = errors.New("write an age with its unit (w, d, h, m or s), such as 30d or 12h")
	errSize = errors.New("write a size with its unit, such as 50GB or 500MiB")
)

// ParseAge reads a duration that may begin with weeks and days.
func ParseAge(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	found := daysOrWeeks.FindStringSubmatch(strings.ToLower(text))
	if found == nil {
		age, err := time.ParseDuration(text) // not in lower case, or 6M would be minutes
		if err != nil || age < 0 {
			return 0, errAge
		}
		return age, nil
	}
	count, err := time.ParseDuration(found[1] + "h")
	rest, restErr := ParseAge(cmp.Or(text[len(found[0]):], "0"))
	if err != nil || restErr != nil || count > (math.MaxInt64-rest)/hoursIn[found[2]] {
		return 0, errAge
	}
	return count*hoursIn[found[2]] + rest, nil
}

// ParseSize reads a size in bytes. GB is a power of 1000 and GiB of 1024, in any case.
func ParseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	size, err := humanize.ParseBytes(text)
	if err != nil || !sizeWithUnit.MatchString(text) || size > math.MaxInt64 {
		return 0, errSize
	}
	return int64(size), nil
}
