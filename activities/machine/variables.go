package machine

import (
	"fmt"
	"os"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// HasVariables is an error if the host lacks a variable that a task needs.
func HasVariables(task tasks.Task) error {
	for variable := range task.Variables() {
		if _, err := resolve([]tasks.Variable{*variable}); err != nil {
			return err
		}
	}
	return nil
}

func resolve(variables []tasks.Variable) (env []string, err error) {
	for _, variable := range variables {
		if value, set := os.LookupEnv(variable.Host); set {
			variable.Value = value
		} else if variable.Host != "" && !variable.Optional {
			return nil, fmt.Errorf("the task needs the variable %s, which is not set; export it", variable.Host)
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env, nil
}

// A shorter value is no secret, and would turn up by chance.
const minSecretBytes = 6

func redact(text string, variables []tasks.Variable) string {
	for _, variable := range variables {
		if value := os.Getenv(variable.Host); len(value) >= minSecretBytes {
			text = strings.ReplaceAll(text, value, "[$"+variable.Host+"]")
		}
	}
	return text
}
