package experiments

import (
	"github.com/docker/go-units"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// A smaller size is most likely a number without its unit.
const minSizeLimit = 16 << 20

func (f *File) readLimits(spec experimentSpec) error {
	written, limits := spec.Sandbox.Limits, &f.Sandbox.Limits
	limits.Files, limits.Processes = written.Files, written.Processes
	for _, size := range []struct {
		key, written string
		bytes        *int64
	}{
		{"disk", written.Disk, &limits.Disk},
		{"file_size", written.FileSize, &limits.FileSize},
		{"memory", written.Memory, &limits.Memory},
	} {
		if size.written == "" {
			continue
		}
		bytes, err := units.RAMInBytes(size.written)
		if err != nil || bytes < minSizeLimit || bytes > units.PiB {
			return f.doc.Errorf(yamlfile.At("sandbox", "limits", size.key),
				"%s is %q; write a size from 16MB to 1PB, with its unit, such as 512MB or 20GB", size.key, size.written)
		}
		*size.bytes = bytes
	}
	return nil
}
