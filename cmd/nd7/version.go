package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"nd7/helper/api"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print nd7's version",
		Example: "  nd7 version",
		Args:    takes(),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Printf("nd7 %s %s/%s\n", api.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
