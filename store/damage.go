package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

// ErrDamaged is why a start is refused when what it needs cannot be read.
var ErrDamaged = errors.New("the data is damaged, and has been left as it is (run sluice check)")

// ErrUnreadable is in the error for whoever needs a damaged part of a log.
var ErrUnreadable = errors.New("cannot be read")

var (
	errChecksum = errors.New("its checksum is wrong")
	errMissing  = errors.New("it is missing")
)

// fileError is damage in one file. It does not wrap its cause, as Pebble panics
// on some errors that it recognises as corruption.
type fileError struct{ path, cause string }

func (e *fileError) Error() string { return e.path + " is damaged: " + e.cause }

// isDamage tells an error that says something of the data from one that does not.
func isDamage(err error) bool {
	return err != nil && !isShortage(err) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errStopped)
}

// inFile blames a file, named by its path in the data directory, for an error.
func inFile(path string, err error) error {
	if !isDamage(err) {
		return err
	}
	if ours, named := errors.AsType[*fileError](err); named {
		return ours
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errMissing
	}
	return &fileError{path, pebblePreamble.ReplaceAllString(err.Error(), "")}
}

func inDatabaseFile(name string, err error) error { return inFile(databaseDir+"/"+name, err) }

var (
	pebblePreamble   = regexp.MustCompile(`^(pebble: (backing )?file \d+( error)?: )+`)
	pebbleFileNumber = regexp.MustCompile(`file (\d{6,})`)
)

// explain turns an error from reading the database into one that names the file.
func (s *Store) explain(err error) error {
	if !isDamage(err) {
		return err
	}
	if s.stopped() {
		return errStopped // the files that Pebble has written since do not exist
	}
	if ours, found := errors.AsType[*fileError](err); found {
		return ours
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return inDatabaseFile(s.dir.fs.PathBase(info.Path), info.Details)
	}
	if match := pebbleFileNumber.FindStringSubmatch(err.Error()); match != nil {
		if _, statErr := s.dir.fs.Stat(s.dir.databaseFile(match[1] + tableSuffix)); statErr == nil {
			return inDatabaseFile(match[1]+tableSuffix, err)
		}
		return inDatabaseFile(match[1]+blobSuffix, err)
	}
	return err
}

// maxAlarmsShown keeps a health report short. The log has them all.
const maxAlarmsShown = 10

// alarms is the damage met since the store opened.
type alarms struct {
	mu        sync.Mutex
	bySubject map[string]error // the first for each log, timeline or file
}

// reportDamage raises the alarm that Health reports, and logs it once.
func (s *Store) reportDamage(subject string, damage error) {
	if !isDamage(damage) || s.stopped() {
		return
	}
	s.alarms.mu.Lock()
	_, known := s.alarms.bySubject[subject]
	if !known {
		s.alarms.bySubject[subject] = damage
	}
	s.alarms.mu.Unlock()
	if !known {
		s.logger.Error("stored data is damaged", zap.Error(damage))
	}
}

// reportFileDamage is for damage that no reader of a log is waiting to hear of.
func (s *Store) reportFileDamage(err error) {
	if err == nil {
		return
	}
	if damage, named := errors.AsType[*fileError](s.explain(err)); named {
		s.reportDamage(damage.path, damage)
	} else {
		s.reportDamage(databaseDir, err)
	}
}

func (a *alarms) err() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.bySubject) == 0 {
		return nil
	}
	// Files sort before the queues and streams, which say more.
	subjects := slices.Sorted(maps.Keys(a.bySubject))
	slices.Reverse(subjects)
	var texts []string
	for _, subject := range subjects[:min(len(subjects), maxAlarmsShown)] {
		texts = append(texts, a.bySubject[subject].Error())
	}
	if more := len(subjects) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(texts, "; "))
}

// SetName says what errors call the log, such as `queue "orders"`. It must come
// before any other use.
func (l *Log) SetName(name string) { l.name = name }

// Damaged raises the store's alarm for some part of the log that cannot be read,
// and returns the error for whoever needs that part.
func (l *Log) Damaged(part string, cause error) error {
	err := fmt.Errorf("%s %w %s: %w", l.name, ErrUnreadable, part, cause)
	l.store.reportDamage(l.name, err)
	return err
}
