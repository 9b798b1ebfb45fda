package config

import (
	"fmt"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const fileFlag = "config"

// AddFlags defines --config and a flag for every setting.
func AddFlags(flags *pflag.FlagSet) {
	flags.String(fileFlag, "", "settings `file`: YAML, TOML or JSON, by its extension")
	defaults := Default()
	for _, s := range settings {
		flags.String(s.name, s.value.format(&defaults), s.usage)
		if s.value.kind() == switchKind {
			flags.Lookup(s.name).NoOptDefVal = "true"
		}
	}
}

// Load returns valid settings, given parsed flags that [AddFlags] defined. Each
// comes from its flag, else its SLUICE_* variable, else the --config file, else
// [Default]. An error names the setting at fault and where it came from.
func Load(flags *pflag.FlagSet) (Config, error) {
	overrides, err := bindOverrides(flags)
	if err != nil {
		return Config{}, err
	}

	c := Default()
	if overrides.IsSet(fileFlag) {
		path := overrides.GetString(fileFlag)
		if err := c.applyFile(path); err != nil {
			return Config{}, fmt.Errorf("settings file %q: %w", path, err)
		}
	}
	for _, s := range settings {
		if !overrides.IsSet(s.name) {
			continue
		}
		text := overrides.GetString(s.name)
		if err := s.value.set(&c, text); err != nil {
			origin := "variable " + variableFor(s.name)
			if flags.Changed(s.name) {
				origin = "flag --" + s.name
			}
			return Config{}, fmt.Errorf("%s: %w", origin, s.invalid(text, err))
		}
	}
	return c, c.checkTogether()
}

// bindOverrides layers the flags over the environment.
func bindOverrides(flags *pflag.FlagSet) (*viper.Viper, error) {
	v := viper.New()
	// An empty variable is usually a script's mistake. Taken as unset, it would
	// quietly start a broker on the default directory.
	v.AllowEmptyEnv(true)

	names := []string{fileFlag}
	for _, s := range settings {
		names = append(names, s.name)
	}
	for _, name := range names {
		if err := v.BindPFlag(name, flags.Lookup(name)); err != nil {
			return nil, fmt.Errorf("bind flag --%s: %w", name, err)
		}
		if err := v.BindEnv(name, variableFor(name)); err != nil {
			return nil, fmt.Errorf("bind variable %s: %w", variableFor(name), err)
		}
	}
	return v, nil
}
