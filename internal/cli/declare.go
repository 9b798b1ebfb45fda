package cli

import (
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/wire"
)

const transientFlag = "transient"

// declaration is the body that declares an exchange, a queue, a stream or a group.
type declaration struct {
	Type       string     `json:"type,omitempty"`
	Durable    bool       `json:"durable"`
	AutoDelete bool       `json:"auto_delete"`
	Internal   bool       `json:"internal,omitempty"`
	Arguments  wire.Table `json:"arguments"`
}

// build completes c with what every declare command has.
func (d *declaration) build(c command) *cobra.Command {
	c.aliases = []string{"add", "create"}
	c.long += "Declaring it again with the same flags changes nothing.\n" + pairsHelp
	cmd := c.build()
	d.Arguments = addArgumentsFlag(cmd.Flags())
	return cmd
}

func (d *declaration) addLifetimeFlags(cmd *cobra.Command, lastUser string) {
	cmd.Flags().Bool(transientFlag, false, "do not keep it across a restart")
	cmd.Flags().BoolVar(&d.AutoDelete, "auto-delete", false, "delete it when its last "+lastUser+" goes")
}

func (d *declaration) declare(n *noun) func(*session, []string) error {
	return func(s *session, keys []string) error {
		d.Durable = !s.isOn(transientFlag)
		return n.save(s, d, "kept", keys...)
	}
}
