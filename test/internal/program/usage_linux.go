package program

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Usage is what a process holds.
type Usage struct {
	ResidentBytes, PeakResidentBytes int
	Files, Sockets                   int
}

// Usage asks the kernel.
func (p *Process) Usage() (usage Usage, err error) {
	dir := fmt.Sprint("/proc/", p.command.Process.Pid)
	files, filesErr := os.ReadDir(dir + "/fd")
	status, statusErr := os.ReadFile(dir + "/status")
	bytes := func(name string) (size int) {
		_, rest, _ := strings.Cut(string(status), name)
		_, scanErr := fmt.Sscan(rest, &size)
		err = errors.Join(err, scanErr)
		return size << 10
	}
	usage = Usage{ResidentBytes: bytes("VmRSS:"), PeakResidentBytes: bytes("VmHWM:"), Files: len(files)}
	for _, file := range files {
		if target, _ := os.Readlink(dir + "/fd/" + file.Name()); strings.HasPrefix(target, "socket:") {
			usage.Sockets++
		}
	}
	return usage, errors.Join(filesErr, statusErr, err)
}
