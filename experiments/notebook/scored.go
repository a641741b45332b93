package notebook

import (
	"regexp"
	"strings"
)

// ScoredKeys gives the Key of every slot that has its result under its task's
// current grading. It takes one listing, and opens no record.
func (e *Experiment) ScoredKeys() (map[string]bool, error) {
	files, err := list(e.dir.join("trials"))
	if err != nil {
		return nil, err
	}
	keys := make(map[string]bool, len(files))
	for _, file := range files {
		if key, scored := e.resultIn(file); scored {
			keys[key] = true
		}
	}
	return keys, nil
}

// resultIn reads a file's name as TASK.ARM.ATTEMPT.HASH, a grade's mark and json. A task's name may hold dots.
func (e *Experiment) resultIn(file string) (key string, scored bool) {
	for i := range len(file) {
		task := file[:i]
		if _, planned := e.tasks[task]; file[i] != '.' || !planned {
			continue
		}
		key, ok := strings.CutSuffix(file, resultEnding(e.Plan.Gradings[task]))
		if ok && len(key) > i && e.isKeyEnding(key[i+1:]) {
			return key, true
		}
	}
	return "", false
}

var keyEnding = regexp.MustCompile(`^(.+)\.\d+\.[0-9a-f]{12}$`)

func (e *Experiment) isKeyEnding(text string) bool {
	match := keyEnding.FindStringSubmatch(text)
	return match != nil && e.arms[match[1]].digest != ""
}
