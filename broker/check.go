package broker

import (
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/store"
)

// Check reads all of a data directory that no broker is using, and changes nothing
// in it. Damage is not an error: it goes to options.Found, and is counted in the
// summary. With options.SalvageDir it also copies what is readable there.
func Check(options store.ExamineOptions) (store.Summary, error) {
	examination, err := store.Examine(options)
	if err != nil {
		return store.Summary{}, err
	}
	return catalog.Examine(examination)
}
