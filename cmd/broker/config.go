package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"pinot-router/internal/config"
)

func newConfigCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check a config and print each effective value with its source",
		Long:    "Check a config and print each effective value with its source. It needs no cluster, and masks secrets.",
		Example: "  broker config --config broker.conf",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			for _, warning := range settings.Warnings() {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable(warning))
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), settings.Values())
			}
			table := newColumns(cmd.OutOrStdout(), "KEY", "VALUE", "SOURCE")
			for _, value := range settings.Values() {
				table.row(value.Key, cmp.Or(value.Value, "-"), value.Source)
			}
			return table.Flush()
		},
	}
	config.AddFlags(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
