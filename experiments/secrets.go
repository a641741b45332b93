package experiments

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

var (
	shellVariable = regexp.MustCompile(`\$\{?(\w+)`)
	// credentialName picks the secrets among a notify command's variables, which also include ones like HOME.
	credentialName = regexp.MustCompile(`(?i)key|token|secret|pass|auth|hook|url|topic`)

	variableName = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)?$`)
	keyLike      = regexp.MustCompile(`[A-Za-z0-9]{20}`) // longer than any word in a name
	keyPrefix    = regexp.MustCompile(`\bsk-[\w-]{8}|(?i:^(bearer|basic) +[^$ ])`)
	// credentialField matches the name of a header or query parameter that is meant for a secret.
	credentialField = regexp.MustCompile(`(?i)auth|key|token|secret|passw|cookie|credential|signature|^(sig|code|pwd)$`)
)

func looksLikeKey(text string) bool { return keyLike.MatchString(text) || keyPrefix.MatchString(text) }

// AddSecrets registers the keys of the experiment's models and notify command, so that output masks them.
func (e Experiment) AddSecrets() {
	for _, arm := range e.Settings() {
		secrets.AddVariables(slices.Concat(arm.Model.secretVariables(), arm.At(1).Model.secretVariables())...)
		if arm.Docs != nil {
			secrets.AddVariables(arm.Docs.Embeddings.KeyEnv)
		}
	}
	notify, _ := ReadNotify(e.Source()) // without its file, no command is run
	for _, match := range shellVariable.FindAllStringSubmatch(notify.Command, -1) {
		if credentialName.MatchString(match[1]) {
			secrets.AddVariables(match[1])
		}
	}
}

// addSecrets also registers the keys in the project's .env files. A workspace that contains a key then
// has the same digest whether or not the shell has exported it, as in a regrade or a cluster submission.
func (f *File) addSecrets() {
	f.AddSecrets()
	dirs := map[string]bool{filepath.Dir(f.Source()): true}
	for _, file := range f.files {
		for _, dir := range file.Sources() {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		if text, err := configfile.ReadText(filepath.Join(dir, ".env")); err == nil {
			secrets.AddEnvFile(text)
		}
	}
}
