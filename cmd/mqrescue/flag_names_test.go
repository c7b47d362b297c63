package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/replay"
)

func TestEveryOptionOfReplayIsSpelledAsOneOfItsFlags(t *testing.T) {
	flags := newReplayCommand(&app{}).Flags()
	withoutFlag := []string{"SettleOnly", "Release", "State", "Fixed", "HasOriginal", "Progress", "Warn"}
	for field := range reflect.TypeFor[replay.Options]().Fields() {
		spelled := flagFor(option.Name(field.Name))
		name := strings.FieldsFunc(spelled[2:], func(r rune) bool { return r == ' ' || r == '=' })[0]
		if field.IsExported() && flags.Lookup(name) == nil && !slices.Contains(withoutFlag, field.Name) {
			t.Errorf("Options.%s is spelled %s, which is no flag", field.Name, spelled)
		}
	}
}

func TestFlagsThatAreLeftOutMeanTheLibrarysDefaults(t *testing.T) {
	for args, want := range map[string]replay.Options{
		"":                                  {},
		"--timeout 30s --keep-sender=false": {Timeout: replay.DefaultTimeout, DropSender: true},
	} {
		var o replayOptions
		cmd := &cobra.Command{}
		o.registerDelivery(cmd)
		err := cmd.ParseFlags(strings.Fields(args))
		if err == nil {
			err = o.readWords()
		}
		if err != nil || o.Timeout != want.Timeout || o.DropSender != want.DropSender {
			t.Errorf("%q gives %+v, %v", args, o.Options, err)
		}
	}
}
