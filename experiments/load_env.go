package experiments

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// readPassEnv lets tasks have only those of the host's variables that the experiment names.
func (f *File) readPassEnv(spec experimentSpec) error {
	at := yamlfile.At("pass_env")
	for i, name := range spec.PassEnv {
		if name == "" || !variableName.MatchString(name) || keyLike.MatchString(name) {
			return f.doc.Errorf(at.Index(i), "pass_env takes the names of environment variables, not their values; write pass_env: [MY_TOKEN]")
		}
	}
	for _, task := range f.Tasks {
		for variable := range task.Variables() {
			switch {
			case variable.Host == "" || slices.Contains(spec.PassEnv, variable.Host):
			case variable.Optional:
				variable.Host, variable.Optional = "", false
			default:
				return f.doc.Errorf(at, `task %s asks for this machine's variable %s; to let it have that, write "pass_env: [%[2]s]" in the experiment, or give --pass-env %[2]s with a folder`, task.Name, variable.Host)
			}
		}
	}
	return nil
}
