package importers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

// A shorter value is likely to occur by chance.
const minSecretBytes = 8

var secretName = regexp.MustCompile(`(?i)(key|token|secret|jwt|password|passwd|credentials?|auth|authorization|cookie)$`)

// harborSettings gives a digest of what makes a trial's arm, and a way to hide
// the secrets among its settings. A key that was replaced leaves the digest as it was.
func harborSettings(config gjson.Result) (string, *strings.Replacer) {
	var settings, secrets []string
	var visit func(at string, value gjson.Result)
	visit = func(at string, value gjson.Result) {
		switch {
		case value.Type == gjson.JSON:
			for key, member := range value.ForEach {
				visit(at+"."+key.String(), member)
			}
		case secretName.MatchString(at):
			if len(value.Str) >= minSecretBytes && !strings.HasPrefix(value.Str, "${") {
				secrets = append(secrets, value.Str, strings.Trim(value.Raw, `"`))
			}
		case value.Type != gjson.Null && (strings.HasPrefix(at, ".agent.") || strings.HasPrefix(at, ".extra_instruction")):
			settings = append(settings, at+"="+value.String())
		}
	}
	visit("", config)
	slices.Sort(settings)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[secret]")
	}
	return digest.Of(settings), strings.NewReplacer(pairs...)
}
