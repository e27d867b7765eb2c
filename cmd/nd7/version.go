package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/helper/api"
)

func versionCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "version",
		Short:   "Print nd7's version",
		Example: "  nd7 version",
		Args:    takes(),
		RunE: invoke(func(in *invocation) error {
			v := struct {
				Version  string `json:"version"`
				Platform string `json:"platform"`
				Protocol int    `json:"protocol"`
			}{api.Version(), runtime.GOOS + "/" + runtime.GOARCH, api.Protocol}
			if in.json {
				return out.JSON(in.out, v)
			}
			in.out.Linef("nd7 %s %s", v.Version, v.Platform)
			return nil
		}),
	})
}
