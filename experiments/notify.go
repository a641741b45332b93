package experiments

import "github.com/nightlab-dev/nightlab/internal/yamlfile"

// Notify is the command to run when a run ends. It is no part of a plan, so it may be edited freely, and is never stored.
type Notify struct {
	Command string // empty for none
	Dir     string // the experiment file's folder
}

// ReadNotify reads only that from an experiment file.
func ReadNotify(path string) (Notify, error) {
	spec := defaultSpec()
	doc, err := yamlfile.Read(path, &spec)
	if err != nil {
		return Notify{}, err
	}
	return spec.notify(doc), nil
}

func (spec experimentSpec) notify(doc *yamlfile.Doc) Notify {
	return Notify{Command: spec.Notify, Dir: doc.Absolute(".")}
}
