package secrets

import (
	"encoding/base64"
	"net/url"
	"regexp"
)

// credentials matches USER[:PASSWORD]@HOST in a list of addresses. A proxy's address may have no scheme.
var credentials = regexp.MustCompile(`(?:^|[\s,|])(?:[\w+.-]+://)?([^\s:/,|]*)(?::([^\s/]*))?@([\w.-]+|\[)`)

// passwordsIn gives the passwords in addresses, in each form that package managers write them in.
func passwordsIn(addresses string) (found []secret) {
	for _, match := range credentials.FindAllStringSubmatch(addresses, -1) {
		user, written, host := match[1], match[2], match[3]
		if written == "" { // a token may stand in the user's place
			written = user
		}
		password := unescape(written)
		// Programs differ in which characters they escape.
		for _, form := range []string{written, password, url.QueryEscape(password), url.User(password).String()} {
			if looksLikeKey(password) {
				found = append(found, anywhere(form)...)
			} else if match[2] != "" { // a simple password is masked only where it cannot be an ordinary word
				found = append(found, between(":", form, "@"+host))
			}
		}
		for _, plain := range []string{unescape(user) + ":" + unescape(match[2]), password} {
			if encoded := base64.RawStdEncoding.EncodeToString([]byte(plain)); looksLikeKey(encoded) {
				found = append(found, anywhere(encoded)...)
			}
		}
	}
	return found
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
