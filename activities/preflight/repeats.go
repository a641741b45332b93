package preflight

import "github.com/nightlab-dev/nightlab/internal/digest"

// mergeRepeats makes one finding of a warning or failure that several tasks share. It keeps
// the place in the list, and the file and line, of the first.
func mergeRepeats(findings []Finding) (merged []Finding) {
	first := map[string]int{}
	for _, finding := range findings {
		if finding.Status == OK || finding.Task == "" {
			merged = append(merged, finding)
			continue
		}
		said := finding
		said.Task, said.File, said.Line, said.Path = "", "", 0, nil
		key := digest.Of(said)
		at, seen := first[key]
		if !seen {
			first[key], merged = len(merged), append(merged, finding)
		} else if tasks := merged[at].tasks(); tasks[len(tasks)-1] != finding.Task {
			merged[at].alsoIn = append(merged[at].alsoIn, finding.Task)
		}
	}
	return merged
}

func (f Finding) tasks() []string { return append([]string{f.Task}, f.alsoIn...) }
