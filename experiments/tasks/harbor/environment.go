package harbor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const (
	environmentDir = "environment"
	dockerfile     = "environment/Dockerfile"
	composeFile    = "environment/docker-compose.yaml"
	mainService    = "main"
)

const (
	maxSeconds   = 365 * 24 * 60 * 60
	minMegabytes = 16
	maxMegabytes = 1 << 30
)

var (
	variableName = regexp.MustCompile(`^[^=\x00]+$`)
	hostVariable = regexp.MustCompile(`^\$\{([^}:]+)(:-(.*))?\}$`)
	sizeWithUnit = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([GMK])$`)
)

var environmentKeys = []string{
	"allow_internet", "allowed_hosts", "build_timeout_sec", "cpus", "docker_image", "env", "gpu_types", "gpus", "healthcheck",
	"mcp_servers", "memory", "memory_mb", "network_mode", "os", "skills_dir", "storage", "storage_mb", "tpu", "workdir",
}

// readEnvironment reads [environment], except for its image, network and health check.
func (r *reader) readEnvironment() {
	t := r.environment
	r.refuseUnsupported(t)
	for _, key := range []string{"storage_mb", "storage"} {
		if t.Get(key).IsSet() {
			r.Warnf(t.Get(key), "%s has no effect: storage is not limited, as on the Docker backend of Harbor", key)
		}
	}
	r.task.Container.BuildTimeout = seconds(r.Number(t.Get("build_timeout_sec"), 600, 0.001, maxSeconds))
	r.task.Env = r.variables(t)
	r.task.Container.Limits = tasks.Limits{CPUs: r.Number(t.Get("cpus"), 0, 0.01, 1024), Memory: r.megabytes(t) << 20}
	if written := r.Text(t.Get("workdir")); written != "" {
		r.task.Container.Workdir = path.Clean(written)
		if err := tasks.CheckWorkdir(written); err != nil {
			r.Invalidf(t.Get("workdir"), "is not supported: %v", err)
		}
	}
}

func (r *reader) refuseUnsupported(t value) {
	switch system := r.Text(t.Get("os")); strings.ToLower(system) {
	case "", "linux":
	case "windows":
		r.unsupported(t.Get("os"), "Windows")
	default:
		r.Invalidf(t.Get("os"), `cannot be %.60q; write "linux"`, system)
	}
	if r.Number(t.Get("gpus"), 0, 0, 1024) > 0 {
		r.unsupported(t.Get("gpus"), "a GPU")
	}
	if t.Get("tpu").IsSet() {
		r.unsupported(t.Get("tpu"), "a TPU")
	}
	if len(r.List(t.Get("mcp_servers"))) > 0 {
		r.unsupported(t.Get("mcp_servers"), "MCP servers")
	}
	if r.Text(t.Get("skills_dir")) != "" {
		r.unsupported(t.Get("skills_dir"), "skills from the image")
	}
}

// megabytes reads memory_mb, and its older form such as memory = "2G".
func (r *reader) megabytes(t value) int64 {
	size := int64(r.Number(t.Get("memory_mb"), 0, minMegabytes, maxMegabytes))
	if !t.Get("memory").IsSet() {
		return size
	}
	written := t.Get("memory").Text()
	if !t.Get("memory").IsQuoted() {
		r.Warnf(t.Get("memory"), `memory has no effect without a unit; write memory_mb, or a size such as "2G"`)
		return size
	}
	var older float64
	if parts := sizeWithUnit.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(written))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // one too large is infinite, and refused below
		older = math.Floor(number * map[string]float64{"G": 1024, "M": 1, "K": 1.0 / 1024}[parts[2]])
	}
	if older < minMegabytes || older > maxMegabytes {
		r.Invalidf(t.Get("memory"), `cannot be %.60q; write %dM or more, ending in G, M or K, such as "2G"`, written, minMegabytes)
	} else if size != 0 && size != int64(older) {
		r.Invalidf(t.Get("memory"), "disagrees with memory_mb; remove one")
	}
	return int64(older)
}

func (r *reader) user(t value) string {
	if !t.Get("user").IsSet() {
		return ""
	}
	name := t.Get("user").Text()
	if !tasks.IsUser(name) {
		r.Invalidf(t.Get("user"), "must be a user's name or number")
	}
	return name
}

// variables reads the env table. Only a whole value can name a variable of the host.
func (r *reader) variables(owner value) []tasks.Variable {
	t := r.Mapping(owner.Get("env"))
	var all []tasks.Variable
	for _, name := range t.Keys() {
		if !variableName.MatchString(name) {
			r.Invalidf(t.Get(name), "cannot be a variable's name; rename it")
		}
		variable := tasks.Variable{Name: name, Value: r.Text(t.Get(name))}
		if parts := hostVariable.FindStringSubmatch(variable.Value); parts != nil {
			variable = tasks.Variable{Name: name, Host: parts[1], Optional: parts[2] != "", Value: parts[3]}
		}
		all = append(all, variable)
	}
	return all
}

// overlay merges two lists of variables by name. Those in over win.
func overlay(under, over []tasks.Variable) []tasks.Variable {
	all := slices.Concat(over, under)
	slices.SortStableFunc(all, func(a, b tasks.Variable) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b tasks.Variable) bool { return a.Name == b.Name })
}

// defaultHosts returns the hosts of a phase that has no network_mode of its own.
func (r *reader) defaultHosts(environment value) hostlist.List {
	if allow := environment.Get("allow_internet"); allow.IsSet() && !r.Bool(allow) {
		return r.hosts(environment, hostlist.List{})
	}
	return r.hosts(environment, hostlist.List{hostlist.All})
}

// hosts reads network_mode and allowed_hosts.
func (r *reader) hosts(t value, absent hostlist.List) hostlist.List {
	mode, written := r.OneOf(t.Get("network_mode"), "public", "no-network", "allowlist"), r.List(t.Get("allowed_hosts"))
	switch {
	case mode != "allowlist" && len(written) > 0:
		r.Invalidf(t.Get("allowed_hosts"), `needs network_mode = "allowlist" beside it`)
	case mode == "":
		return absent
	case mode == "public":
		return hostlist.List{hostlist.All}
	}
	list := hostlist.List{}
	for _, item := range written {
		text := item.Text()
		if item.Kind() != configfile.Scalar {
			text = item.Kind().String()
		}
		host, err := hostlist.Clean(strings.TrimRight(strings.TrimSpace(text), "."))
		target, _ := hostlist.ParseTarget(strings.TrimPrefix(host, "*."), 0) // a range has no port
		if !item.IsQuoted() || err != nil || host == hostlist.All || target.Port != 0 {
			r.Invalidf(t.Get("allowed_hosts"), `cannot hold %.80q; write example.com, "*.example.com", an address or a range, with no scheme or port`, text)
		}
		list = append(list, host)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// readImage prefers a prebuilt image to the Dockerfile, as Harbor does.
func (r *reader) readImage() {
	image, built, composed := r.Text(r.environment.Get("docker_image")), r.folder.has(dockerfile), r.folder.has(composeFile)
	if composed {
		r.Record(checkCompose(r.folder.open(composeFile)))
	}
	switch {
	case image != "":
		r.task.Container.Image = image
		if err := tasks.CheckImage(image); err != nil {
			r.Invalidf(r.environment.Get("docker_image"), "is wrong: %v", err)
		}
		if !built && !composed && r.folder.has(environmentDir) {
			r.task.Prepare = []tasks.Step{{Name: environmentDir, Files: r.folder.place(environmentDir, ".")}}
		}
	case built:
		r.task.Container.Dockerfile, r.foreign.Context = "Dockerfile", r.folder.open(environmentDir)
	default:
		r.Invalidf(r.environment.Get("docker_image"), "is not set and there is no %s; add one of them", dockerfile)
	}
	r.task.Boot = []tasks.Step{
		{Name: "making /logs", Run: makeLogs, User: tasks.Root},
		{Name: "ENTRYPOINT", Run: runEntrypoint, User: tasks.ImageUser, Entrypoint: true},
	}
}

// The sleep is there because Harbor's agents are slow to start, and tasks with no health check rely on that.
const runEntrypoint = `[ $# = 0 ] || { "$@" sh -c 'sleep infinity' </dev/null &>/dev/null & sleep 1; }`

// checkCompose accepts only a Compose file that has no effect. Its error names the first unsupported setting.
func checkCompose(path string) error {
	var top map[string]json.RawMessage
	doc, err := configfile.Read(path, &top)
	if err != nil {
		return err
	}
	refuse := func(at configfile.Path, what string) error {
		return doc.Errorf(at, "nightlab runs one container without Compose, and does not support %s; %s", what, leaveOut)
	}
	services := configfile.At("services")
	if others := slices.DeleteFunc(doc.Keys(services), func(name string) bool { return name == mainService }); len(others) > 0 {
		return refuse(services.Key(others[0]), fmt.Sprintf("other services (%.200s)", strings.Join(others, ", ")))
	}
	if keys := doc.Keys(services.Key(mainService)); len(keys) > 0 {
		return refuse(services.Key(mainService, keys[0]), fmt.Sprintf("its settings for main (%.200s)", strings.Join(keys, ", ")))
	}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if key != "services" && key != "version" {
			return refuse(configfile.At(key), fmt.Sprintf("the key %.60q", key))
		}
	}
	return nil
}
