package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/rules"
)

func newRulesCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "rules [NAME]",
		Short:   "Print the preset rules, as YAML to paste under rules:",
		Example: "  nightlab rules\n  nightlab rules loop-breaker",
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				preset, err := rules.PresetNamed(args[0])
				if err != nil {
					return err
				}
				return app.print("%s", preset.YAML)
			}
			var items []string
			for _, preset := range rules.Presets() {
				items = append(items, preset.YAML)
			}
			return app.print("%s", strings.Join(items, "\n\n"))
		},
	}
}
