package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/hold"
)

// registerDecisions adds the flags that release holds.
func registerDecisions(cmd *cobra.Command, released *hold.Set) {
	for _, decision := range hold.Flags() {
		flag := cmd.Flags().VarPF(decisionFlag{decision, released}, decision.Name, "", decision.Usage)
		flag.NoOptDefVal = "true"
		if decision.Name == hold.HarmfulFlag {
			flag.NoOptDefVal, flag.DefValue = "all", ""
		}
	}
}

// decisionFlag is a switch, except that --allow-harmful may name codes.
type decisionFlag struct {
	hold.Flag
	released *hold.Set
}

func (f decisionFlag) Type() string {
	if f.Name == hold.HarmfulFlag {
		return "string"
	}
	return "bool"
}

func (f decisionFlag) IsBoolFlag() bool { return f.Name != hold.HarmfulFlag }

func (f decisionFlag) String() string {
	if f.Name == hold.HarmfulFlag {
		return strings.Join((*f.released & f.Releases).Codes(), ",")
	}
	return strconv.FormatBool(f.released.Has(f.Releases))
}

func (f decisionFlag) Set(value string) error {
	on, err := strconv.ParseBool(value)
	switch {
	case on || value == "all":
		*f.released |= f.Releases
	case err == nil:
		*f.released &^= f.Releases
	case f.Name != hold.HarmfulFlag:
		return err
	default:
		for code := range strings.SplitSeq(value, ",") {
			harm, err := hold.ParseHarm(code)
			if err != nil {
				return err
			}
			*f.released |= harm
		}
	}
	return nil
}
