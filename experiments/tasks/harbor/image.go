package harbor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const (
	environmentDir = "environment"
	dockerfile     = "environment/Dockerfile"
	composeFile    = "environment/docker-compose.yaml"
	mainService    = "main"
)

// readImage prefers a prebuilt image to the Dockerfile, as Harbor does.
func (r *reader) readImage() {
	image, built, composed := r.environment.text("docker_image"), r.folder.has(dockerfile), r.folder.has(composeFile)
	if composed {
		r.doc.fail(checkCompose(r.folder.open(composeFile)))
	}
	switch {
	case image != "":
		r.task.Container.Image = image
		if err := tasks.CheckImage(image); err != nil {
			r.environment.fail("docker_image", "is wrong: %v", err)
		}
		if !built && !composed && r.folder.has(environmentDir) {
			r.task.Prepare = []tasks.Step{{Name: environmentDir, Files: r.folder.place(environmentDir, ".")}}
		}
	case built:
		r.task.Container.Dockerfile, r.foreign.Context = "Dockerfile", r.folder.open(environmentDir)
	default:
		r.environment.fail("docker_image", "is not set and there is no %s; add one of them", dockerfile)
	}
	r.task.Boot = []tasks.Step{
		{Name: "making /logs", Run: makeLogs, User: tasks.Root},
		{Name: "ENTRYPOINT", Run: runEntrypoint, User: tasks.ImageUser, Entrypoint: true},
	}
}

// In Harbor an agent takes a while to start, and tasks with no health check count on that.
const runEntrypoint = `[ $# = 0 ] || { "$@" sh -c 'sleep infinity' </dev/null &>/dev/null & sleep 1; }`

// checkCompose refuses a Compose file that asks for anything, and names what.
func checkCompose(path string) error {
	var top map[string]json.RawMessage
	doc, err := yamlfile.Read(path, &top)
	if err != nil {
		return err
	}
	refuse := func(at yamlfile.Path, what string) error {
		return doc.Errorf(at, "nightlab runs one container without Compose, and does not support %s; %s", what, leaveOut)
	}
	services := yamlfile.At("services")
	if others := slices.DeleteFunc(doc.Keys(services), func(name string) bool { return name == mainService }); len(others) > 0 {
		return refuse(services.Key(others[0]), fmt.Sprintf("other services (%.200s)", strings.Join(others, ", ")))
	}
	if keys := doc.Keys(services.Key(mainService)); len(keys) > 0 {
		return refuse(services.Key(mainService, keys[0]), fmt.Sprintf("its settings for main (%.200s)", strings.Join(keys, ", ")))
	}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if key != "services" && key != "version" {
			return refuse(yamlfile.At(key), fmt.Sprintf("the key %.60q", key))
		}
	}
	return nil
}
