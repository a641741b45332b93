package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// readURL checks a base address, and gives it with no slash at the end of its path.
// It never repeats the address, which may hold a secret.
func readURL(written string) (string, error) {
	base, query, _ := strings.Cut(written, "?")
	base = strings.TrimRight(base, "/")
	parsed, err := url.Parse(base)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "":
		return "", errors.New("url is not an http or https address; write it like http://127.0.0.1:8080/v1")
	case parsed.User != nil:
		return "", errCredentialsInURL
	case strings.Contains(written, "#"):
		return "", errors.New("url has a # in it, and what follows that is never sent; remove it")
	}
	for _, path := range []string{"/chat/completions", "/messages", "/responses"} {
		if strings.HasSuffix(parsed.Path, path) {
			return "", errors.New("url is the server's base address; remove " + path + " from its end")
		}
	}
	if query == "" {
		return base, nil
	}
	return base + "?" + query, checkQuery(query)
}

var (
	errCredentialsInURL = errors.New("url has credentials in it, and would be stored with the results; remove them, and name the key's variable in key_env or headers")
	plainQuery          = regexp.MustCompile(`^[!-#%-~]+$`) // no space, and no $, which would be taken for a variable
)

func checkQuery(query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil || !plainQuery.MatchString(query) {
		return errors.New("url has a query that cannot be sent; write it like ?api-version=preview, with no variables, and with %20 for a space")
	}
	for name, values := range parameters {
		if credentialField.MatchString(name) || looksLikeKey(name+" "+strings.Join(values, " ")) {
			return errCredentialsInURL
		}
	}
	return nil
}

// usualAddress is where a provider's server is if the file gives no url. path is the one that bedrockRoute gives.
func usualAddress(name Provider, path string) (string, error) {
	switch name {
	case Ollama:
		return ollamaAddress(os.Getenv("OLLAMA_HOST"))
	case Azure:
		address, err := readURL(os.Getenv("AZURE_OPENAI_ENDPOINT"))
		if err != nil {
			return "", errors.New("AZURE_OPENAI_ENDPOINT is not set to a base address such as https://NAME.openai.azure.com")
		}
		return azureAddress(address), nil
	case Bedrock:
		region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
		if !awsRegion.MatchString(region) {
			return "", errors.New("AWS_REGION is not set to a region such as us-east-1")
		}
		return fmt.Sprintf("https://bedrock-mantle.%s.api.aws%s", region, path), nil
	}
	return providers[name].url, nil
}

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

// bedrockRoute gives the api and path on which Bedrock serves a model.
func bedrockRoute(id string) (API, string) {
	switch maker, model, _ := strings.Cut(id, "."); {
	case maker == "anthropic":
		return Anthropic, "/anthropic/v1"
	case maker == "openai" && !strings.HasPrefix(model, "gpt-oss"):
		return OpenAIResponses, "/openai/v1"
	case maker == "xai" || strings.HasPrefix(model, "gemma-4"):
		return OpenAIChat, "/openai/v1"
	}
	return OpenAIChat, "/v1"
}

// azureAddress adds the path of the API to a resource's endpoint, which is all that Azure's portal shows.
func azureAddress(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Path != "" {
		return address
	}
	parsed.Path = "/openai/v1"
	return parsed.String()
}

// ollamaAddress reads OLLAMA_HOST as Ollama's client does. Since the address is in the arm's digest,
// the usual ways to say "this machine" give the same one as no value does.
func ollamaAddress(value string) (string, error) {
	value = strings.Trim(value, "\"' \t\r\n")
	scheme, rest, hasScheme := strings.Cut(value, "://")
	usualPort := map[string]string{"http": "80", "https": "443"}[scheme]
	if !hasScheme {
		scheme, rest, usualPort = "http", value, "11434"
	}
	hostPort, path, _ := strings.Cut(rest, "/")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() || host == "localhost" && scheme == "http" {
		host = "127.0.0.1"
	}
	port = cmp.Or(port, usualPort)
	_, badPort := strconv.ParseUint(port, 10, 16)
	address, err := readURL(strings.TrimRight(scheme+"://"+net.JoinHostPort(host, port)+"/"+path, "/") + "/v1")
	if err != nil || badPort != nil {
		return "", errors.New("OLLAMA_HOST is not HOST, HOST:PORT or an http or https address without credentials")
	}
	return address, nil
}
