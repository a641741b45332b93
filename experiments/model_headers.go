package experiments

import (
	"os"
	"slices"
)

// HeaderVariables names the environment variables that the headers read, in order.
func (m Model) HeaderVariables() []string {
	var names []string
	for _, value := range m.Headers {
		names = append(names, variablesIn(value)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func variablesIn(value string) (names []string) {
	os.Expand(value, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// literalHeaders is the headers with a bare $ for each variable. Like key_env, a variable's name does not tell two models apart.
func (m Model) literalHeaders() map[string]string {
	if len(m.Headers) == 0 {
		return nil
	}
	literal := map[string]string{}
	for name, value := range m.Headers {
		literal[name] = os.Expand(value, func(string) string { return "$" })
	}
	return literal
}

// secretVariables names the environment variables whose values go to the model's server.
func (m Model) secretVariables() []string { return append(m.HeaderVariables(), m.KeyEnv) }
